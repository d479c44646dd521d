// The similar users who rated an item, strongest first
:param user => "Ann";
:param item => "red-horizon";
:param model => "user-knn";

{{neighbours: SIMILAR_USER, you, e, other}}-[r:RATED]->(i:Item {id: $item})
{{neighbours.join: SIMILAR_USER, other}}
// one r per e, other, i
WHERE r.rating IS NOT NULL
RETURN other.id AS neighbour, {{neighbours.weight: SIMILAR_USER, e}} AS weight, r.rating AS rating, e.mean AS mean,
       {{neighbours.hops: SIMILAR_USER, e}} AS hops
ORDER BY abs(weight) DESC, neighbour;
