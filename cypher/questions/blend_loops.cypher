// How much likelier than others some items are to be chosen again
:param model => "blend";
:param items => ["cold-orbit", "signal-lost"];

UNWIND $items AS wanted
MATCH (i:Item {id: wanted})
{{voted.filter: in list, i}}
OPTIONAL MATCH (i)-[e:LEADS_TO {{model}}]->(i)
RETURN i.id AS item, coalesce(e.weight, 0.0) AS weight
ORDER BY item;
