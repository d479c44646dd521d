// An item's mean rating
:param item => "cold-orbit";

MATCH (i:Item {id: $item})
OPTIONAL MATCH (other:User)-[r:RATED]->(i)
// one r per i, other
RETURN i.id AS item, avg(r.rating) AS mean;
