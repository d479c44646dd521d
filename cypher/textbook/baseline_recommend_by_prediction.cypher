// Recommend from biases and residuals, in order of predicted rating
// $mean is the overall mean plus the bias of the user.
:param user => "Ann";
:param model => "baseline-knn";
:param k => 30;
:param mean => 3.0;
:param damping => 0.15;
:param learn => 0.5;
:param low => 1.0;
:param high => 5.0;
:param n => 5;

MATCH (c:Cluster {model: $model})-[own:DEVIATES]->(i:Item)
OPTIONAL MATCH (you:User {id: $user})-[r:RATED]->(j:Item)-[e:SIMILAR_ITEM {model: $model}]->(i),
               (j)<-[d:DEVIATES {model: $model}]-()
// {{neo4j: USING JOIN ON i}}
// one r per own, i, j, e, d
WITH i, own.value AS bias, j.id AS neighbour,
     CASE WHEN r.rating IS NULL THEN 0.0 ELSE abs(e.weight) END AS weight,
     coalesce(e.weight * (r.rating - $mean - d.value), 0.0) AS plain,
     coalesce(e.slope * (r.rating - $mean - d.value) + e.offset, 0.0) AS fit
ORDER BY weight DESC, neighbour LIMIT 1000000000
WITH i, bias, collect({weight: weight, plain: plain, fit: fit})[0..$k] AS terms
UNWIND terms AS term
WITH i, bias, sum(term.plain) AS total, sum(term.fit) AS fitted, sum(term.weight) AS weights,
     sum(CASE WHEN term.weight > 0 THEN 1.0 ELSE 0.0 END) AS support
WITH i, $mean + bias + CASE WHEN support = 0 THEN 0.0
     ELSE (1 - $learn) * total / (weights + $damping) + $learn * fitted / sqrt(support) END AS raw
WHERE NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }
RETURN i.id AS item, i.title AS title,
       CASE WHEN raw < $low THEN $low WHEN raw > $high THEN $high ELSE raw END AS prediction
ORDER BY floor(prediction * 1e9 + 0.5) DESC, item LIMIT $n;
