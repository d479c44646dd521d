// Predict a rating from similar users
// The prediction is $mean + bias + total / (weights + damping).
// For a model with a baseline, $mean is the overall mean plus the user's bias, and `bias` the item's.
// Otherwise $mean is the user's mean rating and `bias` is 0.
:param user => "Ann";
:param item => "red-horizon";
:param model => "user-knn";
:param k => 40;
:param center => true;
:param mean => 2.8;

MATCH (you:User {id: $user})<-[e:SIMILAR_USER {model: $model}]-(other)-[r:RATED]->(i:Item {id: $item})
// {{neo4j: USING JOIN ON other}}
// one r per e, other, i
WHERE r.rating IS NOT NULL
OPTIONAL MATCH (i)<-[own:DEVIATES {model: $model}]-()
WITH i, coalesce(own.value, 0.0) AS bias, other.id AS neighbour, e.weight AS weight,
     r.rating - coalesce(own.value, 0.0) - CASE WHEN $center THEN e.mean ELSE $mean END AS deviation
ORDER BY abs(weight) DESC, neighbour LIMIT $k
RETURN i.id AS item, sum(weight * deviation) AS total, sum(abs(weight)) AS weights,
       count(*) AS support, bias;
