// The edges from some items to another, strongest first
:param items => ["cold-orbit", "signal-lost"];
:param item => "red-horizon";
:param model => "item-knn";

MATCH (j:Item)-[e:SIMILAR_ITEM {{model}}]->(i:Item {id: $item})
WITH j.id AS neighbour, j.title AS title, e.weight AS weight
ORDER BY abs(weight) DESC, neighbour LIMIT 1000000000
WHERE neighbour IN $items
RETURN neighbour, title, weight
ORDER BY abs(weight) DESC, neighbour;
