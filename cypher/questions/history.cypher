// What a user has rated
:param user => "Ann";

MATCH (you:User {id: $user})-[r:RATED]->(i:Item)
// one r per i
RETURN i.id AS item, i.title AS title, r.rating AS rating, r.timestamp AS timestamp;
