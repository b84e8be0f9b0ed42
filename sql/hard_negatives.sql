-- For each row, the 3 most similar rows with another label. Those nearer than min_distance are
-- passed over, as likely copies with a wrong label.
-- Needs items(id, label, embedding).
SELECT r_id AS anchor, s_id AS negative, rank, distance
FROM knn_join('items.embedding', 'items.embedding', 3,
              'metric=cosine, group_by=label, group=other, min_distance=0.02');
