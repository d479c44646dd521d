// An item's bias
:param item => "red-horizon";
:param model => "baseline-knn";

MATCH (c)-[d:{{edge_type: DEVIATES}} {{model}}]->(i:Item {id: $item})
RETURN DISTINCT d.{{property: value}} AS value;
