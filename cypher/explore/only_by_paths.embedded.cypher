// The items that only a longer path reaches: none of a user's direct predictors rated them
// `hops` is how far the nearest rater is, and `raters` how many are within three hops.
:param user => "Ann";
:param model => "predictability";
:param n => 25;

MATCH (you:User {id: $user})<-[route:PREDICTS* SHORTEST 1..3 (e, _ | WHERE e.model = $model)]-(other:User)
WITH other, length(route) AS distance
MATCH (other)-[r:RATED]->(i:Item)
// one r per other, distance, i
WHERE r.rating IS NOT NULL AND other.id <> $user
WITH i, min(distance) AS hops, count(*) AS raters
WHERE hops > 1 AND NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }
RETURN i.id AS item, i.title AS title, hops, raters
ORDER BY hops, raters DESC, item LIMIT $n;
