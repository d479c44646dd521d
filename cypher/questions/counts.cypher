// How many users, items and ratings there are

OPTIONAL MATCH (you:User)
WITH count(you) AS users
OPTIONAL MATCH (i:Item)
WITH users, count(i) AS items
OPTIONAL MATCH (other:User)-[r:RATED]->(j:Item)
RETURN users, items, count(r) AS ratings;
