// Recommend from items like those in a history or a basket
// $votes says how much each of $items counts. $frequency ignores the edges' weights.
// $reach is $n plus the number of items seen. Both dialects count list positions alike from the end.
:param user => "Ann";
:param model => "item-knn";
:param items => ["cold-orbit", "signal-lost"];
:param votes => [2.0, 1.0];
:param frequency => false;
:param n => 5;
:param reach => 20;

UNWIND range(1, size($items)) AS place
WITH $items[-place] AS wanted, $votes[-place] AS vote
MATCH {{voted.start: in list}}(j:Item {id: wanted})-[e:SIMILAR_ITEM {{model}}]->(i:Item)
{{voted.filter: in list, j}}
{{sum_by_item: i, score, vote * CASE WHEN $frequency THEN 1.0 ELSE e.weight END}}
{{best_unseen: true, i, score}}
