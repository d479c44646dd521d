// The users who predict a user, and how their ratings translate
:param user => "Ann";
:param model => "predictability";
:param n => 5;

{{neighbours: PREDICTS, you, e, other}}
RETURN other.id AS neighbour, e.weight AS weight, e.overlap AS overlap,
       e.s AS s, e.t AS t, e.error AS error
ORDER BY weight DESC, neighbour LIMIT $n;
