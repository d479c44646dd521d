// The unseen items with the highest bias, or with CHOSE edges the most ratings
// $reach is $n plus the number of items seen.
:param user => "Ann";
:param model => "baseline-knn";
:param n => 5;
:param reach => 20;

MATCH (c:Cluster {{model}})-[d:{{edge_type: DEVIATES}}]->(i:Item)
WITH i, d.value AS score
{{best_unseen: true, i, score}}
