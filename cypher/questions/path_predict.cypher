// The raters of an item at the end of predictability paths of one length, strongest first
// Each hop carries, for every user reached, the number of paths and the sums of their composed s
// and t. A user who is also nearer rated only items that a shorter search has scored, so for all
// other items these paths are the shortest.
// With $weighted a path counts as its strength, the product of its weights, and not as 1.
// With h the model's trust in this length of path, and start the baseline or the user's mean, the
// prediction is start + h * sum(carried - weight * start) / (h * sum(weight) + damping).
:param user => "Ann";
:param item => "red-horizon";
:param model => "predictability";
:param weighted => false;
:param k => 40;

{{neighbours: PREDICTS, you, e, near}}
WITH near, sum(1.0) AS paths, sum(e.weight) AS strength,
     sum(CASE WHEN $weighted THEN e.weight ELSE 1.0 END * e.s) AS s,
     sum(CASE WHEN $weighted THEN e.weight ELSE 1.0 END * e.t) AS t
{{further_hops: 0 times}}
MATCH (near)<-[e:PREDICTS {{model}}]-(far)
WITH far AS near, sum(paths) AS paths, sum(strength * e.weight) AS strength,
     sum(CASE WHEN $weighted THEN e.weight ELSE 1.0 END * s * e.s) AS s,
     sum(CASE WHEN $weighted THEN e.weight ELSE 1.0 END * (s * e.t + t)) AS t
{{end}}
MATCH (near)-[r:RATED]->(i:Item {id: $item})
{{neo4j: USING JOIN ON near}}
// one r per near, paths, s, t, strength
WHERE r.rating IS NOT NULL AND near.id <> $user
RETURN near.id AS rater, r.rating AS rating, paths,
       CASE WHEN $weighted THEN strength ELSE paths END AS weight,
       s * r.rating + t AS carried, strength
ORDER BY floor(strength * 1e9 + 0.5) DESC, rater LIMIT $k;
