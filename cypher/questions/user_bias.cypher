// How much higher than others a user rates the same items
:param user => "Ann";
:param model => "baseline-knn";
:param overall => 3.3;
:param ridge => 6.0;

MATCH (you:User {id: $user})-[r:RATED]->(j:Item)
// one r per j
WHERE r.rating IS NOT NULL
OPTIONAL MATCH (j)<-[d:DEVIATES {{model}}]-(c)
WITH sum(r.rating - $overall - coalesce(d.value, 0.0)) AS total, count(*) AS ratings
RETURN CASE WHEN ratings > 0 THEN total / (ratings + $ridge) ELSE 0.0 END AS bias;
