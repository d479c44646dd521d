// The users that predictability paths of one length reach, and by how many paths
:param user => "Ann";
:param model => "predictability";

MATCH (near:User {id: $user})
WITH near, 1.0 AS paths
// hop
MATCH (near)<-[:PREDICTS {model: $model}]-(far)
WITH far AS near, sum(paths) AS paths
// end hop
RETURN collect(near.id) AS users, collect(paths) AS counts;
