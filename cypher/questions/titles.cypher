// The titles of some items
:param items => ["cold-orbit", "the-long-noon"];

UNWIND $items AS wanted
MATCH (i:Item {id: wanted})
RETURN i.id AS item, i.title AS title;
