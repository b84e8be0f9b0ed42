-- Keeps each item's 10 most similar items in the database, and shows the best 3 for one of them.
-- Needs items(id PRIMARY KEY, label, embedding).
CREATE VIRTUAL TABLE IF NOT EXISTS related USING knn_graph(items.embedding, k=10, metric=cosine);

-- Run this after each batch of writes. Reads are right without it, but slower.
INSERT INTO related(related) VALUES ('refresh');

SELECT other.id, other.label, 1 - related.distance AS similarity
FROM related JOIN items AS other ON other.id = related.s_id
WHERE related.r_id = (SELECT min(id) FROM items)   -- in an application: related.r_id = ?
ORDER BY related.rank
LIMIT 3;
