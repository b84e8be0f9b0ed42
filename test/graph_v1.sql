-- What made graph_v1.db, the fixture of stored format 1.
PRAGMA page_size = 512;

CREATE TABLE numbers(id INTEGER PRIMARY KEY, v BLOB, code UNIQUE);
INSERT INTO numbers(id, v)
SELECT column1, knn_vector(json_array(column2, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16))
FROM (VALUES (-5, 0), (0, 1), (1, 2), (2, 4), (300, 8), (70000, 16), (5000000000, 32),
             (9223372036854775807, 64));
CREATE VIRTUAL TABLE by_number USING knn_graph(numbers, k=3);

CREATE TABLE names(name PRIMARY KEY, kind TEXT, v I8_BLOB);
CREATE UNIQUE INDEX one_of_each ON names(kind, v);
INSERT INTO names VALUES ('zebra', 'a', '[1,0]'), ('Zebra', 'a', '[3,4]'), (7, 'a', '[0,1]'),
  (2.5, 'b', '[4,3]'), (x'00ff', 'b', '[1,0]'), ('none', 'b', NULL), ('été', 'c', '[0,2]');
CREATE VIRTUAL TABLE by_name USING knn_graph(names.v, k=2, metric=cosine, group_by=kind);
