// The neighbours who have not rated an item, and what their clusters make of it
:param user => "Ann";
:param item => "void-patrol";
:param model => "cluster-smoothing";

MATCH (you:User {id: $user})<-[e:SIMILAR_USER {model: $model}]-(other)-[:IN_CLUSTER {model: $model}]->(c),
      (c)-[d:DEVIATES]->(i:Item {id: $item})
WHERE NOT EXISTS { MATCH (other)-[r:RATED]->(i) WHERE r.rating IS NOT NULL }
RETURN other.id AS speaker, e.weight AS weight, c.number AS cluster, d.value AS deviation
ORDER BY abs(weight) DESC, speaker;
