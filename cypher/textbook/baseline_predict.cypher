// Predict a rating from the residuals on similar items
// The prediction is $mean + the item's bias
// + (1 - learn) * total / (weights + damping) + learn * fitted / sqrt(support).
// $mean is the overall mean plus the bias of the user.
:param user => "Ann";
:param item => "red-horizon";
:param model => "baseline-knn";
:param k => 30;
:param mean => 3.0;

MATCH (you:User {id: $user})-[r:RATED]->(j:Item)-[e:SIMILAR_ITEM {model: $model}]->(i:Item {id: $item})
// {{neo4j: USING JOIN ON j}}
// one r per e, j, i
WHERE r.rating IS NOT NULL
MATCH (j:Item)<-[d:DEVIATES {model: $model}]-(c)
WITH i, j.id AS neighbour, e.weight AS weight,
     r.rating - $mean - d.value AS residual,
     coalesce(e.slope * (r.rating - $mean - d.value) + e.offset, 0.0) AS fit
ORDER BY abs(weight) DESC, neighbour LIMIT $k
RETURN i.id AS item, sum(weight * residual) AS total, sum(fit) AS fitted,
       sum(abs(weight)) AS weights, count(*) AS support;
