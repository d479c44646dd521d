// Recommend along predictability paths of one length
// Each hop carries, for every user reached, the number of paths and the sums of their composed s
// and t. Repeat the marked lines to go further. A user who is also nearer rated only items that
// a shorter search has scored, so for all other items these paths are the shortest.
// $share is 0.5 ^ (length - 1) over the number of shortest paths of this length.
:param user => "Ann";
:param model => "predictability";
:param pivot => 2.0;
:param share => 0.25;
:param n => 5;
:param reach => 20;

MATCH (near:User {id: $user})
WITH near, 1.0 AS paths, 1.0 AS s, 0.0 AS t
// hop
MATCH (near)<-[e:PREDICTS {model: $model}]-(far)
WITH far AS near, sum(paths) AS paths, sum(s * e.s) AS s, sum(s * e.t + t) AS t
WHERE near.id <> $user
// end hop
MATCH (near)-[r:RATED]->(i:Item)
// embedded: HINT (near JOIN r) JOIN i
// one r per near, paths, s, t, i
// sum by node id
WITH i, $share * sum(s * r.rating + t - paths * $pivot) AS score
ORDER BY floor(coalesce(score, 0.0) * 1e9 + 0.5) DESC, i.id LIMIT $reach
WHERE NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }
// neo4j: WITH i, score LIMIT $n
RETURN i.id AS item, i.title AS title, coalesce(score, 0.0) AS evidence
ORDER BY floor(evidence * 1e9 + 0.5) DESC, item LIMIT $n;
