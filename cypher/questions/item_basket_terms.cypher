// The edges from a basket to one item
:param basket => ["cold-orbit", "signal-lost"];
:param item => "red-horizon";
:param model => "item-knn";

MATCH (j)-[e:SIMILAR_ITEM {model: $model}]->(i:Item {id: $item})
WHERE j.id IN $basket
RETURN j.id AS speaker, j.title AS title, e.weight AS weight
ORDER BY abs(weight) DESC, speaker;
