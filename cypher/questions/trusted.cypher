// The users whom a user trusts most, directly or along paths
:param user => "Ann";
:param model => "trust";
:param n => 5;

{{neighbours: TRUSTS, you, e, other}}
RETURN other.id AS neighbour, e.weight * e.confidence AS weight, e.overlap AS overlap,
       e.weight AS trust, e.confidence AS confidence, e.hops AS hops
ORDER BY weight DESC, neighbour LIMIT $n;
