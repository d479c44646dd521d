// Recommend from similar items, in order of predicted rating
// For a model with a baseline, $mean is the overall mean plus the user's bias, and `bias` the item's.
// Otherwise $mean is the user's mean rating and `bias` is 0.
:param user => "Ann";
:param model => "item-knn";
:param k => 40;
:param mean => 2.8;
:param damping => 0.5;
:param low => 1.0;
:param high => 5.0;
:param n => 5;

MATCH (you:User {id: $user})-[r:RATED]->(j:Item)-[e:SIMILAR_ITEM {model: $model}]->(i:Item)
// one r per e, j, i
WHERE r.rating IS NOT NULL
OPTIONAL MATCH (i)<-[own:DEVIATES {model: $model}]-()
OPTIONAL MATCH (j)<-[theirs:DEVIATES {model: $model}]-()
WITH i, coalesce(own.value, 0.0) AS bias, j.id AS neighbour, e.weight AS weight,
     r.rating - coalesce(theirs.value, 0.0) - $mean AS deviation
ORDER BY abs(weight) DESC, neighbour LIMIT 1000000000
WITH i, bias, collect({weight: weight, deviation: deviation})[0..$k] AS terms
UNWIND terms AS term
WITH i, bias, sum(term.weight * term.deviation) / (sum(abs(term.weight)) + $damping) AS shift
WITH i, $mean + bias + shift AS raw
WHERE NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }
RETURN i.id AS item, i.title AS title,
       CASE WHEN raw < $low THEN $low WHEN raw > $high THEN $high ELSE raw END AS prediction
ORDER BY floor(prediction * 1e9 + 0.5) DESC, item LIMIT $n;
