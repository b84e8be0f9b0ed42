-- Writes each row's 5 nearest others to neighbours.mtx, a Matrix Market file, in the sqlite3
-- shell. Rows and columns are the items in order of id; the entries are distances.
-- Needs items(id, embedding).
.bail on
CREATE TEMP TABLE numbered AS SELECT id, row_number() OVER (ORDER BY id) AS n FROM items;
CREATE TEMP TABLE entries AS
SELECT r.n AS i, s.n AS j, distance
FROM knn_join('items.embedding', 'items.embedding', 5)
JOIN numbered AS r ON r.id = r_id
JOIN numbered AS s ON s.id = s_id;

.headers off
.mode list
.separator " " "\n"
.output neighbours.mtx
.print %%MatrixMarket matrix coordinate real general
SELECT count(*), count(*), (SELECT count(*) FROM entries) FROM numbered;
SELECT i, j, printf('%!.17g', distance) FROM entries;
.output
DROP TABLE entries;
DROP TABLE numbered;
