// The items that an item leads to most strongly
:param item => "cold-orbit";
:param model => "item-knn";
:param n => 5;

MATCH (i:Item {id: $item}){{direction.near: outgoing}}[e:SIMILAR_ITEM {{model}}]{{direction.far: outgoing}}(j:Item)
WHERE e.weight > 0
RETURN j.id AS neighbour, j.title AS title, e.weight AS weight, e.overlap AS overlap
ORDER BY weight DESC, neighbour LIMIT $n;
