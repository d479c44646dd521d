// The items most like an item
:param item => "cold-orbit";
:param model => "item-knn";
:param n => 10;

MATCH route = (i:Item {id: $item})<-[e:SIMILAR_ITEM {model: $model}]-(j:Item)
RETURN route, j.title AS title, e.weight AS weight, e.overlap AS overlap
ORDER BY weight DESC, j.id LIMIT $n;
