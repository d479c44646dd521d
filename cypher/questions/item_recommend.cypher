// Recommend from items like those that a user rated
// A rating counts $gain * rating - $pivot. Where each counts 1, as on implicit data, those are 0
// and -1. $frequency ignores the weights. $reach is $n plus the number of items seen.
:param user => "Ann";
:param model => "item-knn";
:param gain => 1.0;
:param pivot => 2.0;
:param frequency => false;
:param n => 5;
:param reach => 20;

MATCH (you:User {id: $user})-[r:RATED]->(j)-[e:SIMILAR_ITEM {model: $model}]->(i:Item)
// one r per e, i
// sum by node id
WITH i, sum(CASE WHEN $frequency THEN 1.0 ELSE e.weight END * ($gain * r.rating - $pivot)) AS score
ORDER BY floor(coalesce(score, 0.0) * 1e9 + 0.5) DESC, i.id LIMIT $reach
WHERE NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }
// neo4j: WITH i, score LIMIT $n
RETURN i.id AS item, i.title AS title, coalesce(score, 0.0) AS evidence
ORDER BY floor(evidence * 1e9 + 0.5) DESC, item LIMIT $n;
