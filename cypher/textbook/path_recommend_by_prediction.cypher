// Recommend from direct predictors, in order of predicted rating
// For a model with a baseline, $mean is the overall mean plus the user's bias, and `bias` the item's.
// Otherwise $mean is the user's mean rating and `bias` is 0.
// $damping is the model's, over its trust in one hop. path_predict shows how to go further.
:param user => "Ann";
:param model => "predictability";
:param weighted => false;
:param k => 40;
:param mean => 2.8;
:param damping => 0.5;
:param low => 1.0;
:param high => 5.0;
:param n => 5;

MATCH (you:User {id: $user})<-[e:PREDICTS {model: $model}]-(other)-[r:RATED]->(i:Item)
// one r per e, other, i
WHERE r.rating IS NOT NULL
OPTIONAL MATCH (i)<-[own:DEVIATES {model: $model}]-()
WITH i, $mean + coalesce(own.value, 0.0) AS start, other.id AS rater, e.weight AS strength,
     CASE WHEN $weighted THEN e.weight ELSE 1.0 END AS weight, e.s * r.rating + e.t AS carried
ORDER BY strength DESC, rater LIMIT 1000000000
WITH i, start, collect({weight: weight, deviation: carried - start})[0..$k] AS terms
UNWIND terms AS term
WITH i, start, sum(term.weight * term.deviation) / (sum(term.weight) + $damping) AS shift
WITH i, start + shift AS raw
WHERE NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }
RETURN i.id AS item, i.title AS title,
       CASE WHEN raw < $low THEN $low WHEN raw > $high THEN $high ELSE raw END AS prediction
ORDER BY floor(prediction * 1e9 + 0.5) DESC, item LIMIT $n;
