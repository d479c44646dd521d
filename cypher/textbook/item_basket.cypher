// Recommend for a basket of items
// The first WHERE changes nothing, but lets the embedded engine skip the other items' edges.
:param basket => ["cold-orbit", "signal-lost"];
:param model => "item-knn";
:param frequency => false;
:param n => 5;

UNWIND $basket AS wanted
MATCH (j:Item {id: wanted})-[e:SIMILAR_ITEM {model: $model}]->(i:Item)
WHERE j.id IN $basket
WITH i, sum(CASE WHEN $frequency THEN 1.0 ELSE e.weight END) AS evidence
WHERE NOT i.id IN $basket
RETURN i.id AS item, i.title AS title, evidence
ORDER BY floor(evidence * 1e9 + 0.5) DESC, item LIMIT $n;
