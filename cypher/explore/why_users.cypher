// Why: the similar users behind a recommendation
:param user => "Ann";
:param item => "red-horizon";
:param model => "user-knn";
:param n => 25;

MATCH route = (you:User {id: $user})<-[e:SIMILAR_USER {model: $model}]-(other)-[r:RATED]->(i:Item {id: $item})
// {{neo4j: USING JOIN ON other}}
RETURN route, other.id AS neighbour, e.weight AS weight, r.rating AS rating
ORDER BY abs(weight) DESC, neighbour LIMIT $n;
