// Stored models, newest first

MATCH (m:Model)
RETURN m
ORDER BY m.build DESC;
