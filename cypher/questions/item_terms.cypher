// The items that a user rated and that speak for another, strongest first
:param user => "Ann";
:param item => "red-horizon";
:param model => "item-knn";

MATCH (you:User {id: $user})-[r:RATED]->(j)-[e:SIMILAR_ITEM {model: $model}]->(i:Item {id: $item})
// neo4j: USING JOIN ON j
// one r per e, j, i
WHERE r.rating IS NOT NULL
RETURN j.id AS speaker, j.title AS title, e.weight AS weight, r.rating AS rating
ORDER BY abs(weight) DESC, speaker;
