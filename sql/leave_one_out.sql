-- How often the 5 nearest other rows vote for a row's own label. The nearest breaks a tie.
-- Needs items(id, label, embedding). Rows without a label take no part.
WITH
  labelled(source) AS (VALUES ('SELECT id, embedding FROM items WHERE label IS NOT NULL')),
  votes AS (
    SELECT j.r_id, s.label AS guess,
           row_number() OVER (PARTITION BY j.r_id ORDER BY count(*) DESC, min(j.rank)) AS place
    FROM labelled, knn_join(source, source, 5) AS j
    JOIN items AS s ON s.id = j.s_id
    GROUP BY j.r_id, s.label)
SELECT r.label, count(*) AS items, avg(guess = r.label) AS accuracy
FROM votes JOIN items AS r ON r.id = votes.r_id
WHERE place = 1
GROUP BY r.label
ORDER BY r.label;
