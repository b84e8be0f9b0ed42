-- Each row that nearly repeats an earlier one, and the row to keep in its place. `distance` is
-- between those two; it exceeds the radius where only a chain of other rows joins them.
-- Needs items(id, embedding).
SELECT copy.id AS duplicate, kept.id AS original,
       knn_distance(copy.embedding, kept.embedding, 'metric=cosine') AS distance
FROM knn_clusters('items.embedding', 0.02, 'metric=cosine') AS c
JOIN items AS copy ON copy.id = c.s_id
JOIN items AS kept ON kept.id = c.cluster
WHERE c.s_id <> c.cluster
ORDER BY original, duplicate;
