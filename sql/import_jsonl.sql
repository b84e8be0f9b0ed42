-- Makes items(id, embedding) from items.jsonl, in the sqlite3 shell. Each line is an object:
-- {"id": 17, "embedding": [0.1, 0.2, 0.3]}
.bail on
CREATE TEMP TABLE lines(line TEXT);
.mode ascii
.separator "\037" "\n"
.import items.jsonl lines
.mode list
UPDATE lines SET line = trim(line, char(9, 13, 32, 65279));   -- space, CR, byte order mark
SELECT 'Each line must be one JSON object, without NaN or Infinity. Not so: ' || substr(line, 1, 60)
FROM lines WHERE line <> '' AND NOT (line LIKE '{%' AND json_valid(line)) LIMIT 1;
BEGIN;
CREATE TABLE items(id PRIMARY KEY NOT NULL, embedding BLOB NOT NULL);
INSERT INTO items
SELECT json_extract(line, '$.id'), knn_vector(json_extract(line, '$.embedding'))
FROM lines WHERE line <> '';
COMMIT;
DROP TABLE lines;
SELECT count(*) || ' rows imported' FROM items;
