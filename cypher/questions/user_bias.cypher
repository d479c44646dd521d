// How much higher than others a user rates the same items
:param user => "Ann";
:param model => "baseline-knn";
:param overall => 3.3;
:param ridge => 6.0;

MATCH (you:User {id: $user})-[r:RATED]->(j:Item)
// one r per j
WHERE r.rating IS NOT NULL
OPTIONAL MATCH (j)<-[d:DEVIATES {{model}}]-(c)
WITH j.id AS item, r.rating AS rating, max(d.{{property: value}}) AS item_bias
WITH sum(rating - $overall - coalesce(item_bias, 0.0)) AS total, count(*) AS ratings
RETURN CASE WHEN ratings > 0 THEN total / (ratings + $ridge) ELSE 0.0 END AS bias;
