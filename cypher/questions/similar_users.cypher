// The users most like a user
:param user => "Ann";
:param model => "user-knn";
:param n => 5;

{{neighbours: SIMILAR_USER, you, e, other}}
RETURN other.id AS neighbour, e.weight AS weight, e.overlap AS overlap
ORDER BY weight DESC, neighbour LIMIT $n;
