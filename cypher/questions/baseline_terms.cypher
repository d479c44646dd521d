// The residuals behind a prediction, strongest edge first
// $mean is the overall mean plus the bias of the user.
:param user => "Ann";
:param item => "red-horizon";
:param model => "baseline-knn";
:param k => 30;
:param mean => 3.0;

MATCH (you:User {id: $user})-[r:RATED]->(j)-[e:SIMILAR_ITEM {model: $model}]->(i:Item {id: $item})
// neo4j: USING JOIN ON j
// one r per e, j, i
WHERE r.rating IS NOT NULL
MATCH (j)<-[d:DEVIATES {model: $model}]-(c)
RETURN j.id AS speaker, j.title AS title, e.weight AS weight,
       coalesce(e.slope * (r.rating - $mean - d.value) + e.offset, 0.0) AS fit,
       r.rating AS rating, r.rating - $mean - d.value AS residual
ORDER BY abs(weight) DESC, speaker LIMIT $k;
