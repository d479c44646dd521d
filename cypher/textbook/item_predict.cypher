// Predict a rating from similar items
// The prediction is $mean + bias + total / (weights + damping).
// For a model with a baseline, $mean is the overall mean plus the user's bias, and `bias` the item's.
// Otherwise $mean is the user's mean rating and `bias` is 0.
:param user => "Ann";
:param item => "red-horizon";
:param model => "item-knn";
:param k => 40;
:param mean => 2.8;

MATCH (you:User {id: $user})-[r:RATED]->(j:Item)-[e:SIMILAR_ITEM {model: $model}]->(i:Item {id: $item})
// {{neo4j: USING JOIN ON j}}
// one r per e, j, i
WHERE r.rating IS NOT NULL
OPTIONAL MATCH (i)<-[own:DEVIATES {model: $model}]-()
OPTIONAL MATCH (j)<-[theirs:DEVIATES {model: $model}]-()
WITH i, coalesce(own.value, 0.0) AS bias, j.id AS neighbour, e.weight AS weight,
     r.rating - coalesce(theirs.value, 0.0) - $mean AS deviation
ORDER BY abs(weight) DESC, neighbour LIMIT $k
RETURN i.id AS item, sum(weight * deviation) AS total, sum(abs(weight)) AS weights,
       count(*) AS support, bias;
