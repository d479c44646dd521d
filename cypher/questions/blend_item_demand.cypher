// One item's demand in a blend (cluster 0), and its recent sales (cluster 1)
:param model => "blend";
:param item => "cold-orbit";

MATCH (c:Cluster)-[d:CHOSE {{model}}]->(i:Item {id: $item})
RETURN c.number AS cluster, d.value AS value
ORDER BY cluster;
