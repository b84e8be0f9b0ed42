-- Makes items(id, embedding) from items.csv, in the sqlite3 shell. Its header names the columns
-- id and embedding, and each embedding is a quoted array: a17,"[0.1, 0.2, 0.3]"
.bail on
.import --csv --schema temp items.csv items_csv
BEGIN;
CREATE TABLE items(id TEXT PRIMARY KEY CHECK (id <> ''), embedding BLOB NOT NULL);
INSERT INTO items
SELECT trim(id), knn_vector(embedding) FROM items_csv
WHERE trim(id || coalesce(embedding, '')) <> '';
COMMIT;
DROP TABLE items_csv;
