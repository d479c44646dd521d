// The most rated items that a user has not seen, with their mean ratings
// $reach is $n plus the number of items that the user has seen.
:param user => "Ann";
:param least => 1;
:param n => 5;
:param reach => 20;

MATCH (i:Item)
WHERE i.count >= $least
WITH i, i.count AS ratings
ORDER BY ratings DESC, i.id LIMIT $reach
{{unseen: true, i}}
{{neo4j: WITH i, ratings LIMIT $n}}
RETURN i.id AS item, i.title AS title, ratings, i.mean AS mean
ORDER BY ratings DESC, item LIMIT $n;
