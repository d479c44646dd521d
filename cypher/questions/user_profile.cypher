// A user's mean rating, and how many items they have seen
:param user => "Ann";

MATCH (you:User {id: $user})
OPTIONAL MATCH (you)-[r:RATED]->(i:Item)
// one r per you, i
RETURN you.id AS user, avg(r.rating) AS mean, count(i) AS seen;
