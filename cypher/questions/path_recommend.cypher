// Recommend along predictability paths of one length
// Each hop carries, for every user reached, the number of paths and the sums of their composed s
// and t. A user who is also nearer rated only items that a shorter search has scored, so for all
// other items these paths are the shortest.
// $share is 0.5 ^ (length - 1) over the number of shortest paths of this length.
:param user => "Ann";
:param model => "predictability";
:param pivot => 2.0;
:param share => 0.25;
:param n => 5;
:param reach => 20;

{{neighbours: PREDICTS, you, e, near}}
WITH near, sum(1.0) AS paths, sum(e.s) AS s, sum(e.t) AS t
{{further_hops: 0 times}}
MATCH (near)<-[e:PREDICTS {{model}}]-(far)
WITH far AS near, sum(paths) AS paths, sum(s * e.s) AS s, sum(s * e.t + t) AS t
WHERE near.id <> $user
{{end}}
MATCH (near)-[r:RATED]->(i:Item)
{{embedded: HINT (near JOIN r) JOIN i}}
// one r per near, paths, s, t, i
{{sum_by_item: i, score, $share * (s * r.rating + t - paths * $pivot)}}
{{best_unseen: true, i, score}}
