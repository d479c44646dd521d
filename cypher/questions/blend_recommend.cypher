// Recommend by a blend, from the votes of a history or a basket
// Each of $items casts five votes, one on each weight of its edges. The items in $also are returned
// first, whatever their score. Seen items are not left out. Reason 5 marks an item's loop.
:param user => "Ann";
:param model => "blend";
:param items => ["cold-orbit", "signal-lost"];
:param weight => [0.0, 0.0];
:param latest => [0.2, 0.9];
:param recent => [0.5, 0.8];
:param lasting => [0.7, 0.7];
:param overall => [0.7, 0.7];
:param cluster => 0;
:param also => [""];
:param n => 5;

UNWIND range(1, size($items)) AS place
WITH $items[-place] AS wanted, $weight[-place] AS on_weight, $latest[-place] AS on_latest,
     $recent[-place] AS on_recent, $lasting[-place] AS on_lasting, $overall[-place] AS on_overall
MATCH {{voted.start: in list}}(j:Item {id: wanted})-[e:LEADS_TO {{model}}]->(i:Item)
{{voted.filter: in list, j}}
{{sum_by_item: i, along_edges, CASE WHEN e.reason = 5 THEN 0.0 ELSE on_weight * e.weight END + on_latest * e.latest + on_recent * e.recent + on_lasting * e.lasting + on_overall * e.overall}}
OPTIONAL MATCH (i)<-[d:CHOSE {{model}}]-(c:Cluster {number: $cluster})
WITH i, coalesce(along_edges, 0.0) AS edges, coalesce(d.value, 0.0) AS demand
RETURN i.id AS item, i.title AS title, edges + demand AS score, edges, demand
ORDER BY CASE WHEN item IN $also THEN 0 ELSE 1 END, floor(score * 1e9 + 0.5) DESC, item LIMIT $n;
