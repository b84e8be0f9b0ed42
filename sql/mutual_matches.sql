-- Pairs of rows from two catalogues, in one country, that are each other's best match.
-- Needs ours(id, country, embedding) and theirs(id, country, embedding).
SELECT r_id AS our_id, s_id AS their_id, distance
FROM knn_join('ours.embedding', 'theirs.embedding', 1, 'metric=cosine, group_by=country')
WHERE (s_id, r_id) IN (
  SELECT r_id, s_id
  FROM knn_join('theirs.embedding', 'ours.embedding', 1, 'metric=cosine, group_by=country'))
ORDER BY distance, our_id;
