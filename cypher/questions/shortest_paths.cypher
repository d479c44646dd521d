// All shortest paths by which the ratings of some users reach a user
// Each row lists the users from the user outwards, and the edges between them.
:param user => "Ann";
:param others => ["Cy"];
:param model => "predictability";
:param n => 100;

MATCH (you:User {id: $user})
UNWIND $others AS wanted
MATCH (other:User {id: wanted})
MATCH route = allShortestPaths((you){{direction.near: incoming}}[:{{edge_type: PREDICTS}}*1..{{longest: 6}}]{{direction.far: incoming}}(other))
WHERE all(e IN relationships(route) WHERE {{in_model: e}}{{direct_only: false, e}})
RETURN [near IN nodes(route) | near.id] AS users, [e IN relationships(route) | properties(e)] AS edges
LIMIT $n;
