// Why: the rated items behind a recommendation
:param user => "Ann";
:param item => "red-horizon";
:param model => "item-knn";
:param n => 25;

MATCH route = (you:User {id: $user})-[r:RATED]->(j:Item)-[e:SIMILAR_ITEM {model: $model}]->(i:Item {id: $item})
// {{neo4j: USING JOIN ON j}}
RETURN route, j.id AS neighbour, j.title AS title, e.weight AS weight, r.rating AS rating
ORDER BY abs(weight) DESC, neighbour LIMIT $n;
