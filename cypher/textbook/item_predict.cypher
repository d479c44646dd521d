// Predict a rating from similar items
// The prediction is $mean + total / (weights + damping), $mean being the user's own.
:param user => "Ann";
:param item => "red-horizon";
:param model => "item-knn";
:param k => 40;
:param mean => 2.8;

MATCH (you:User {id: $user})-[r:RATED]->(j:Item)-[e:SIMILAR_ITEM {model: $model}]->(i:Item {id: $item})
// {{neo4j: USING JOIN ON j}}
// one r per e, j, i
WHERE r.rating IS NOT NULL
WITH i, j.id AS neighbour, e.weight AS weight, r.rating - $mean AS deviation
ORDER BY abs(weight) DESC, neighbour LIMIT $k
RETURN i.id AS item, sum(weight * deviation) AS total, sum(abs(weight)) AS weights, count(*) AS support;
