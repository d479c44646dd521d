// The similar users who rated an item, strongest first
:param user => "Ann";
:param item => "red-horizon";
:param model => "user-knn";

MATCH (you:User {id: $user})<-[e:SIMILAR_USER {model: $model}]-(other)-[r:RATED]->(i:Item {id: $item})
// neo4j: USING JOIN ON other
// one r per e, other, i
WHERE r.rating IS NOT NULL
RETURN other.id AS speaker, e.weight AS weight, r.rating AS rating, e.mean AS mean
ORDER BY abs(weight) DESC, speaker;
