// The unseen items with the highest bias, or with CHOSE edges the most ratings
// $reach is $n plus the number of items seen.
:param user => "Ann";
:param model => "baseline-knn";
:param n => 5;
:param reach => 20;

MATCH (c:Cluster {model: $model})-[d:DEVIATES]->(i)
WITH i, d.value AS score
ORDER BY floor(score * 1e9 + 0.5) DESC, i.id LIMIT $reach
WHERE NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }
// neo4j: WITH i, score LIMIT $n
RETURN i.id AS item, i.title AS title, score
ORDER BY floor(score * 1e9 + 0.5) DESC, item LIMIT $n;
