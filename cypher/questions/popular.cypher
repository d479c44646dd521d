// The most rated items that a user has not seen
// $reach is $n plus the number of items that the user has seen.
:param user => "Ann";
:param least => 1;
:param n => 5;
:param reach => 20;

MATCH (i:Item)
WHERE i.count >= $least
WITH i, i.count AS ratings
ORDER BY ratings DESC, i.id LIMIT $reach
WHERE NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }
// neo4j: WITH i, ratings LIMIT $n
RETURN i.id AS item, ratings
ORDER BY ratings DESC, item LIMIT $n;
