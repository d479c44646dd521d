// The items most like an item: its incoming edges or, where items keep those, its outgoing ones
:param item => "cold-orbit";
:param model => "item-knn";
:param n => 5;

MATCH (i:Item {id: $item}){{direction.near: incoming}}[e:SIMILAR_ITEM {{model}}]{{direction.far: incoming}}(j:Item)
RETURN j.id AS neighbour, j.title AS title, e.weight AS weight, e.overlap AS overlap
ORDER BY weight DESC, neighbour LIMIT $n;
