-- Makes items(id, embedding) from items.csv, in the sqlite3 shell. Its header names the columns
-- id and embedding, and each embedding is a quoted array: a17,"[0.1, 0.2, 0.3]"
.bail on
.mode csv
.separator ,
.import --schema temp items.csv items_csv
.mode list
SELECT printf('The first line must name the columns id and embedding, with commas between and '
              || 'no spaces. It names: %s', group_concat(quote(name), ' '))
FROM pragma_table_info('items_csv') GROUP BY NULL
HAVING sum(lower(name) IN ('id', 'embedding')) < 2;
BEGIN;
CREATE TABLE items(id TEXT PRIMARY KEY CHECK (id <> ''), embedding BLOB NOT NULL);
INSERT INTO items
SELECT trim(id), knn_vector(embedding) FROM items_csv
WHERE trim(id || coalesce(embedding, '')) <> '';
COMMIT;
DROP TABLE items_csv;
SELECT count(*) || ' rows imported' FROM items;
