// The items that best speak for an item
:param item => "cold-orbit";
:param model => "item-knn";
:param n => 5;

MATCH (i:Item {id: $item})<-[e:SIMILAR_ITEM {model: $model}]-(j)
RETURN j.id AS neighbour, j.title AS title, e.weight AS weight, e.overlap AS overlap
ORDER BY weight DESC, neighbour LIMIT $n;
