// All shortest paths by which the ratings of some users reach a user
// Each row lists the users from the user outwards, and the edges between them.
:param user => "Ann";
:param others => ["Cy"];
:param model => "predictability";
:param n => 100;

MATCH route = (you:User {id: $user}){{direction.near: incoming}}[:{{edge_type: PREDICTS}}*
      ALL SHORTEST 1..{{longest: 6}} (e, via | WHERE {{in_model: e}}{{direct_only: false, e}})]{{direction.far: incoming}}(other:User)
WHERE other.id IN $others
RETURN properties(nodes(route), 'id') AS users, rels(route) AS edges
LIMIT $n;
