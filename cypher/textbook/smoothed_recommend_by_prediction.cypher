// Recommend from neighbours and their clusters, in order of predicted rating
// Each cluster first stands in for all of the neighbours in it. Then the real ratings, which count
// 1 - $lambda, take the place of their smoothed ones, which count $lambda.
// For a model with a baseline, $mean is the overall mean plus the user's bias, and `bias` the item's.
// Otherwise $mean is the user's mean rating and `bias` is 0.
:param user => "Ann";
:param model => "cluster-smoothing";
:param lambda => 0.1;
:param mean => 2.8;
:param damping => 0.5;
:param low => 1.0;
:param high => 5.0;
:param n => 5;

MATCH (you:User {id: $user})<-[e:SIMILAR_USER {model: $model}]-(other)-[:IN_CLUSTER {model: $model}]->(c)
WITH c, sum(e.weight) AS signed, sum(abs(e.weight)) AS unsigned, count(*) AS members
MATCH (c)-[d:DEVIATES]->(i:Item)
WITH i, coalesce(max(d.bias), 0.0) AS bias, sum(signed * d.value) AS smoothed,
     sum(unsigned) AS unsigned, sum(members) AS members
OPTIONAL MATCH (you:User {id: $user})<-[e:SIMILAR_USER {model: $model}]-(other)-[r:RATED]->(i)
// {{neo4j: USING JOIN ON i}}
// one r per i, bias, smoothed, unsigned, members, e, other
WITH i, bias, smoothed, unsigned, members, other, r.rating - bias - e.mean AS deviation,
     CASE WHEN r.rating IS NULL THEN 0.0 ELSE e.weight END AS weight
OPTIONAL MATCH (other)-[:IN_CLUSTER {model: $model}]->(c)-[d:DEVIATES]->(i:Item)
WITH i, bias, smoothed, unsigned, members, count(deviation) AS raters, sum(abs(weight)) AS real_unsigned,
     sum(weight * coalesce((1 - $lambda) * deviation - $lambda * d.value, 0.0)) AS correction
WITH i, bias, $lambda * smoothed + correction AS total,
     (1 - $lambda) * real_unsigned + $lambda * (unsigned - real_unsigned) AS weights,
     CASE WHEN $lambda < 1 THEN raters ELSE 0 END
       + CASE WHEN $lambda > 0 THEN members - raters ELSE 0 END AS support
WHERE support > 0
WITH i, $mean + bias + total / (weights + $damping) AS raw
WHERE NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }
RETURN i.id AS item, i.title AS title,
       CASE WHEN raw < $low THEN $low WHEN raw > $high THEN $high ELSE raw END AS prediction
ORDER BY floor(prediction * 1e9 + 0.5) DESC, item LIMIT $n;
