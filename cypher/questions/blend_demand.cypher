// A blend's items in demand (cluster 0), or its recent bestsellers (cluster 1)
:param model => "blend";
:param cluster => 1;
:param n => 5;

MATCH (c:Cluster {{model}}) WHERE c.number = $cluster
// {{neo4j: WITH c LIMIT 1}}
MATCH (c)-[d:CHOSE]->(i:Item)
RETURN i.id AS item, d.value AS value
ORDER BY floor(value * 1e9 + 0.5) DESC, item LIMIT $n;
