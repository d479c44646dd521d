// The items that a user rated and that predict another, with their biases, strongest edge first
:param user => "Ann";
:param item => "red-horizon";
:param model => "baseline-knn";
:param k => 30;

MATCH (you:User {id: $user})-[r:RATED]->(j:Item)-[e:SIMILAR_ITEM {{model}}]->(i:Item {id: $item})
{{neo4j: USING JOIN ON j}}
// one r per e, j, i
WHERE r.rating IS NOT NULL
MATCH (j)<-[d:DEVIATES {{model}}]-(c)
RETURN j.id AS neighbour, j.title AS title, e.weight AS weight, r.rating AS rating, d.value AS bias,
       coalesce(e.slope, 0.0) AS slope, coalesce(e.offset, 0.0) AS intercept
ORDER BY abs(weight) DESC, neighbour LIMIT $k;
