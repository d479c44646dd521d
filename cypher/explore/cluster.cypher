// A user's cluster: some of its members, and the items that it likes most
:param user => "Ann";
:param model => "cluster-smoothing";
:param n => 8;

MATCH membership = (you:User {id: $user})-[:IN_CLUSTER {model: $model}]->(c)
RETURN membership,
       COLLECT { MATCH member = (other)-[:IN_CLUSTER]->(c) RETURN member LIMIT $n } AS members,
       COLLECT { MATCH liking = (c)-[d:DEVIATES]->(i) RETURN liking ORDER BY d.value DESC LIMIT $n } AS likes;
