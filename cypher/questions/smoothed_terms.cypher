// A user's neighbours, and what each one's cluster makes of an item
:param user => "Ann";
:param item => "void-patrol";
:param model => "cluster-smoothing";

{{neighbours: SIMILAR_USER, you, e, other}}-[:IN_CLUSTER {{model}}]->(c)
WITH c, collect({neighbour: other.id, weight: e.weight}) AS members
MATCH (c)-[d:DEVIATES]->(i:Item {id: $item})
{{neo4j: USING JOIN ON c}}
RETURN c.number AS cluster, d.value AS deviation, members;
