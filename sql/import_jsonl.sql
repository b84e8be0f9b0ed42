-- Makes items(id, embedding) from items.jsonl, in the sqlite3 shell. Each line is an object:
-- {"id": 17, "embedding": [0.1, 0.2, 0.3]}
.bail on
CREATE TEMP TABLE lines(line TEXT);
.mode ascii
.separator "\037" "\n"
.import items.jsonl lines
.mode list
BEGIN;
CREATE TABLE items(id PRIMARY KEY NOT NULL, embedding BLOB NOT NULL);
INSERT INTO items
SELECT json_extract(line, '$.id'), knn_vector(json_extract(line, '$.embedding'))
FROM (SELECT trim(line, char(9, 13, 32, 65279)) AS line FROM lines)   -- space, CR, byte order mark
WHERE line <> '';
COMMIT;
DROP TABLE lines;
