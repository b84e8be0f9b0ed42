-- The 10 rows that lie farthest from the rest. `spread` is a row's mean distance to its 5 nearest
-- others. `score` divides that by those neighbours' own spread, so a row is not blamed for lying
-- in a sparse region; about 1 is ordinary.
-- Needs items(id, embedding).
WITH
  neighbours AS MATERIALIZED (SELECT * FROM knn_join('items.embedding', 'items.embedding', 5)),
  spreads AS MATERIALIZED (SELECT r_id AS id, avg(distance) AS spread FROM neighbours GROUP BY r_id)
SELECT r_id AS id, avg(distance) AS spread,
       avg(distance) / max(avg(theirs.spread), 1e-30) AS score   -- duplicates have no spread
FROM neighbours JOIN spreads AS theirs ON theirs.id = s_id
GROUP BY r_id
ORDER BY score DESC, id
LIMIT 10;
