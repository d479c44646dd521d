// A blend's edges from some items to another
:param items => ["cold-orbit", "signal-lost"];
:param item => "red-horizon";
:param model => "blend";

MATCH (j:Item)-[e:LEADS_TO {{model}}]->(i:Item {id: $item})
WITH j.id AS source, j.title AS title, e.reason AS reason, e.weight AS weight,
     e.latest AS latest, e.recent AS recent, e.lasting AS lasting, e.overall AS overall
ORDER BY source LIMIT 1000000000
WHERE source IN $items
RETURN source, title, reason, weight, latest, recent, lasting, overall
ORDER BY source;
