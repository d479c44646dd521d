// Recommend from similar users
// A neighbour's rating is a vote of $gain * rating - $pivot. Where each counts 1, as on implicit
// data, those are 0 and -1. $frequency ignores the edges' weights.
// $reach is $n plus the number of items seen.
:param user => "Ann";
:param model => "user-knn";
:param gain => 1.0;
:param pivot => 2.0;
:param frequency => false;
:param n => 5;
:param reach => 20;

{{neighbours: SIMILAR_USER, you, e, other}}-[r:RATED]->(i:Item)
// one r per e, i
{{sum_by_item: i, score, ($gain * r.rating - $pivot) * CASE WHEN $frequency THEN 1.0 ELSE {{neighbours.weight: SIMILAR_USER, e}} END}}
{{best_unseen: true, i, score}}
