// Predict a rating from neighbours and their clusters
// Each cluster first stands in for all of the neighbours in it. Then the real ratings, which count
// 1 - $lambda, take the place of their smoothed ones, which count $lambda.
// The prediction is $mean + bias + total / (weights + damping), as in user_predict.
:param user => "Ann";
:param item => "red-horizon";
:param model => "cluster-smoothing";
:param lambda => 0.1;

MATCH (you:User {id: $user})<-[e:SIMILAR_USER {model: $model}]-(other)-[:IN_CLUSTER {model: $model}]->(c)
WITH c, sum(e.weight) AS signed, sum(abs(e.weight)) AS unsigned, count(*) AS members
MATCH (c)-[d:DEVIATES]->(i:Item {id: $item})
WITH i, coalesce(max(d.bias), 0.0) AS bias, sum(signed * d.value) AS smoothed,
     sum(unsigned) AS unsigned, sum(members) AS members
OPTIONAL MATCH (you:User {id: $user})<-[e:SIMILAR_USER {model: $model}]-(other)-[r:RATED]->(i)
// {{neo4j: USING JOIN ON other}}
// one r per i, bias, smoothed, unsigned, members, e, other
WITH i, bias, smoothed, unsigned, members, other, r.rating - bias - e.mean AS deviation,
     CASE WHEN r.rating IS NULL THEN 0.0 ELSE e.weight END AS weight
OPTIONAL MATCH (other)-[:IN_CLUSTER {model: $model}]->(c)-[d:DEVIATES]->(i)
WITH i, bias, smoothed, unsigned, members, count(deviation) AS raters, sum(abs(weight)) AS real_unsigned,
     sum(weight * coalesce((1 - $lambda) * deviation - $lambda * d.value, 0.0)) AS correction
WITH i, bias, $lambda * smoothed + correction AS total,
     (1 - $lambda) * real_unsigned + $lambda * (unsigned - real_unsigned) AS weights,
     CASE WHEN $lambda < 1 THEN raters ELSE 0 END
       + CASE WHEN $lambda > 0 THEN members - raters ELSE 0 END AS support
WHERE support > 0
RETURN i.id AS item, total, weights, support, bias;
