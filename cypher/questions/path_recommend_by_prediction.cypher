// Recommend along predictability paths of one length, in order of predicted rating
// Each hop carries, for every user reached, the number of paths and the sums of their composed s
// and t. Repeat the marked lines to go further. A user who is also nearer rated only items that
// a shorter search has scored, so for all other items these paths are the shortest.
// With $weighted a path counts as its strength, the product of its weights, and not as 1.
:param user => "Ann";
:param model => "predictability";
:param weighted => false;
:param k => 40;
:param mean => 2.8;
:param damping => 0.5;
:param low => 1.0;
:param high => 5.0;
:param n => 5;

MATCH (near:User {id: $user})
WITH near, 1.0 AS paths, 1.0 AS s, 0.0 AS t, 1.0 AS strength
// hop
MATCH (near)<-[e:PREDICTS {model: $model}]-(far)
WITH far AS near, sum(paths) AS paths, sum(strength * e.weight) AS strength,
     sum(CASE WHEN $weighted THEN e.weight ELSE 1.0 END * s * e.s) AS s,
     sum(CASE WHEN $weighted THEN e.weight ELSE 1.0 END * (s * e.t + t)) AS t
WHERE near.id <> $user
// end hop
MATCH (near)-[r:RATED]->(i:Item)
// one r per near, paths, s, t, strength, i
WHERE r.rating IS NOT NULL
WITH i, near.id AS rater, strength, s * r.rating + t AS carried,
     CASE WHEN $weighted THEN strength ELSE paths END AS weight
ORDER BY floor(strength * 1e9 + 0.5) DESC, rater LIMIT 1000000000
WITH i, collect({weight: weight, deviation: carried - weight * $mean})[0..$k] AS terms
UNWIND terms AS term
WITH i, $mean + sum(term.deviation) / (sum(term.weight) + $damping) AS raw
WHERE NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }
RETURN i.id AS item, i.title AS title,
       CASE WHEN raw < $low THEN $low WHEN raw > $high THEN $high ELSE raw END AS prediction
ORDER BY floor(prediction * 1e9 + 0.5) DESC, item LIMIT $n;
