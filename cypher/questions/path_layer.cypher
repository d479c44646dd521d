// The users that predictability paths of one length reach, and by how many paths
:param user => "Ann";
:param model => "predictability";

{{neighbours: PREDICTS, you, e, near}}
WITH near, sum(1.0) AS paths
{{further_hops: 0 times}}
MATCH (near)<-[:PREDICTS {{model}}]-(far)
WITH far AS near, sum(paths) AS paths
{{end}}
RETURN collect(near.id) AS users, collect(paths) AS counts;
