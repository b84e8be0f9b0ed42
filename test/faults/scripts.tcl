# The scripts that the sweeps disturb: between them, every function, strategy and path.
source [file dirname [info script]]/../harness.tcl

# `choice` is as for sweep.c. Under a sanitizer, runs are too dear to repeat a site.
proc do_sweep_test {kind choice name file sql} {
  if {$choice eq "sample" && $::instrumented} {set choice new}
  if {$choice eq "sample" && [env_or KNNJOIN_EVERY_FAULT 0]} {set choice every}
  do_test $kind-$name {
    set runs [exec $::build/sweep $kind $choice $file $sql]
    incr ::struck($kind) $runs
    expr {$runs > 0 || $choice eq "new"}
  } 1
}

proc finish_sweeps {} {
  foreach {kind runs} [array get ::struck] {
    puts "$runs $kind faults"
    do_test $kind-faults-strike {expr {$runs > 10}} 1
  }
  finish_test
}

proc rows {r s k {options {}} {strategy exact}} {
  if {![string match *threads=* $options]} {append options " threads=1"}
  join_sql $r $s $k $options $strategy
}

proc repeated {count sql} {string repeat "$sql;" $count}

reset_db small.db
db eval {PRAGMA synchronous = OFF}
make_table s 40 8 -groups 3
make_table r 9 8 -groups 3 -seed 2
make_table halves 9 8 -type f16
make_table bits 20 64 -type bit
db collate bytes {string compare}
db eval {
  CREATE TABLE collated(id TEXT COLLATE bytes PRIMARY KEY, v BLOB, g TEXT COLLATE bytes);
  INSERT INTO collated SELECT 'n' || id, v, 'g' || g FROM r;
  CREATE TABLE named(name TEXT COLLATE NOCASE PRIMARY KEY, v, g TEXT COLLATE NOCASE) WITHOUT ROWID;
  INSERT INTO named SELECT 'n' || (id * 7 % 41), knn_json(v), 'g' || g FROM s LIMIT 8;
  INSERT INTO named VALUES ('empty', NULL, 'G1');
  CREATE VIEW backwards AS SELECT id, v, g FROM s ORDER BY id DESC}

# UTF-16 makes SQLite allocate whenever text is asked for.
reset_db wide.db
db eval {
  PRAGMA synchronous = OFF;
  PRAGMA encoding = 'UTF-16';
  CREATE TABLE t(name TEXT PRIMARY KEY, v, g TEXT);
  INSERT INTO t VALUES ('b', '[1, 2]', 'x'), ('a', '[2, 2]', 'x'), ('d', '[5, 1]', 'y'),
                       ('c', '[0, 7]', 'y'), ('e', '[3, 3]', 'y')}

reset_db graph.db
db eval {PRAGMA synchronous = OFF}
make_table t 30 4 -groups 2
db eval {
  CREATE UNIQUE INDEX once ON t(v);
  CREATE VIRTUAL TABLE g USING knn_graph(t, k=3, threads=1)}

set numbers [binary format r12 {1 2 3 4 5 6 7 8 9 10 11 12}]
foreach {path order} {rows.npy False columns.npy True} {
  set header "{'descr': '<f4', 'fortran_order': $order, 'shape': (4, 3), }\n"
  write_file $path [binary format a6ccsa*a* \x93NUMPY 1 0 [string length $header] $header $numbers]
}
write_file rows.fvecs [binary format ir2ir2 2 {1 2} 2 {3 4}]

set change {
  UPDATE t SET v = knn_vector('[0, 0, 0, 1]') WHERE id = 3;
  INSERT OR REPLACE INTO t VALUES (99, knn_vector('[0, 1, 0, 0]'), 1);
  DELETE FROM t WHERE id = 7;}

# Name, database and SQL.
set small [list \
  scalars small.db {
    SELECT knn_json(knn_vector('[1, 2.5, 1e-3]', 'f16'), 'f16'), knn_version(),
           knn_distance('[1, 2]', knn_vector('[3, 4]'), 'metric=cosine')} \
  stats small.db "[rows r s 1]; SELECT json_extract(knn_stats(), '$.pairs')" \
  self-join small.db [rows s s 3 metric=cosine] \
  two-types small.db [rows halves s 2 metric=dot] \
  widening small.db [rows r {VALUES (99, '[1, 2, 3, 4, 5, 6, 7, 8]')} 1] \
  hamming small.db [rows bits bits 2 metric=hamming] \
  radius small.db [rows s s NULL "radius=4 metric=l1"] \
  bnlj small.db [rows r s 2 {} bnlj] \
  text-ids small.db [rows named named 2 group_by=g] \
  collation small.db "[rows collated collated 2 group_by=g] WHERE r_id = 'n2'" \
  twins small.db [rows backwards {SELECT id, v, g FROM s} 2 "self=0 group_by=g group=other"] \
  unknown-twins small.db [rows {SELECT id + 50, +v FROM r} s 1] \
  nested small.db [rows {SELECT r_id, v FROM knn_join('r', 's', 1), r WHERE id = r_id} s 1] \
  look-ups small.db {
    SELECT j.s_id FROM r LEFT JOIN knn_join('r', 's', 2) AS j ON j.r_id = r.id;
    SELECT j.r_id FROM named LEFT JOIN knn_join('named', 'named', 2) AS j ON j.s_id = name} \
  equal-width small.db [rows s s 3 "window=1 partitions=20" equal_width] \
  dst small.db [rows r s 3 "window=1 leaf=3" dst] \
  npsim small.db [rows s s 3 metric=npsim] \
  npsim-groups small.db [rows r s 3 "metric=npsim group_by=g"] \
  npsim-bnlj small.db [rows r s 3 metric=npsim bnlj] \
  clusters small.db {
    SELECT c.* FROM r LEFT JOIN knn_clusters('s', 1.4, 'group_by=g') AS c ON c.cluster = r.id;
    SELECT * FROM knn_clusters('named', 2)} \
  partitions small.db {
    SELECT * FROM knn_partitions('s', 'equal_width');
    SELECT * FROM knn_partitions('s', 'dst') WHERE s_id = 3} \
  search small.db [repeated 5 {SELECT * FROM knn_search('[1, 0, 0, 0, 0, 0, 0, 1]', 3, 's')}] \
  search-by-id small.db [repeated 3 {SELECT * FROM knn_search('N7', 2, 'named', 'group_by=g')}] \
  search-view small.db {SELECT n.* FROM r, knn_search(r.v, 2, 'backwards') AS n} \
  search-npsim small.db [repeated 2 {SELECT * FROM npsim_knn(4, 3, 's')}] \
  read small.db {
    SELECT * FROM knn_read('rows.npy', 'type=f16');
    SELECT * FROM knn_read('columns.npy') WHERE id = 2;
    SELECT * FROM knn_read('rows.fvecs')} \
  utf16 wide.db "
    [rows t t 1 group_by=g]; SELECT * FROM knn_search('a', 2); SELECT * FROM knn_search('\[1, 1]', 2);
    SELECT knn_json(knn_vector(v, 'i8'), 'i8'), knn_distance(v, v, 'metric=l1') FROM t" \
  graph-create wide.db {
    CREATE VIRTUAL TABLE g USING knn_graph(t, k=2, group_by=g); SELECT * FROM g WHERE r_id = 'c'} \
  graph-read graph.db {
    SELECT * FROM g; SELECT * FROM g WHERE r_id = 4; SELECT * FROM g WHERE s_id = 4;
    SELECT * FROM knn_search(4, 2, 'g'); SELECT * FROM knn_search(4, 9)} \
  graph-refresh graph.db "$change
    SELECT * FROM g; INSERT INTO g(g) VALUES ('refresh'); SELECT * FROM g" \
  graph-transaction graph.db "BEGIN; $change INSERT INTO g(g) VALUES ('refresh'); COMMIT;
    SELECT * FROM g" \
  graph-rebuild graph.db {
    INSERT INTO g(g) VALUES ('rebuild'); INSERT INTO g(g) VALUES ('integrity-check')} \
  graph-rename graph.db {
    ALTER TABLE g RENAME TO h; DELETE FROM t WHERE id = 7; SELECT * FROM h;
    DROP TABLE h; SELECT name FROM sqlite_schema} \
]

reset_db medium.db
db eval {PRAGMA synchronous = OFF}
make_table s 700 72 -groups 3
make_table r 20 72 -groups 3 -seed 2
make_table flat 4200 2
make_table loose 900 72 -kind clusters -groups 3
make_table copies 1200 8 -kind duplicates
db eval {
  CREATE TABLE named(name TEXT PRIMARY KEY, v BLOB, g);
  INSERT INTO named SELECT printf('%01500d', id * 7 % 701), v, printf('%03000d', id / 2) FROM s
  LIMIT 60}

# Each of these outgrows its memory, and so uses temporary files.
set spilling [list \
  passes medium.db [rows r s 3 "memory=100KB metric=cosine"] \
  crossing medium.db [rows s s 2 memory=300KB] \
  spilled-ids medium.db [rows named {SELECT name, v, g FROM named} 1 "memory=100KB group_by=g"] \
  spilled-results medium.db {
    SELECT j.r_id FROM r LEFT JOIN knn_join('r', 's', 600, 'memory=100KB threads=1') AS j
    ON j.s_id = r.id} \
  spilled-approx medium.db [rows r s 2 memory=100KB approx] \
  spilled-dst medium.db [rows r s 9 "memory=100KB window=1 leaf=4 group_by=g radius=7" dst] \
  spilled-width medium.db [rows r s 2 "memory=200KB recall=0.5" equal_width] \
  spilled-npsim medium.db [rows r s 2 "memory=100KB metric=npsim"] \
  spilled-clusters medium.db {SELECT * FROM knn_clusters('s', 5.8, 'memory=200KB threads=1')} \
  spilled-partitions medium.db {SELECT * FROM knn_partitions('s', 'dst', 'memory=100KB')} \
  spilled-search medium.db {
    SELECT n.* FROM r, knn_search(r.v, 2, 'SELECT id, v FROM s', 'memory=100KB') AS n LIMIT 6;
    SELECT * FROM npsim_knn(5, 2, 's', 'memory=100KB')} \
  spilled-graph medium.db {
    CREATE VIRTUAL TABLE g USING knn_graph(s, k=2, memory='200KB', threads=1);
    DELETE FROM s WHERE id = 5; INSERT INTO g(g) VALUES ('refresh'); SELECT * FROM g} \
]

reset_db large.db
db eval {PRAGMA synchronous = OFF}
make_table s 12000 16 -kind low_rank
make_table deep 6000 128 -kind low_rank
make_table noise 9000 72
make_table close 1500 16 -kind clusters

# Paths that only larger tables take.
set large [list \
  tree medium.db [rows flat flat 2 threads=2] \
  tree-radius medium.db [rows flat flat NULL radius=0.02] \
  ranking medium.db [rows s s 50 threads=2] \
  priming medium.db [rows s s 3 "metric=l1 group_by=g group=other"] \
  copies medium.db [rows copies copies 2 metric=dot] \
  long-lists medium.db [rows r s NULL "radius=7 threads=2"] \
  loose-bounds medium.db [rows loose loose 1 "group_by=g group=other"] \
  recall large.db [rows deep deep 5 recall=0.2 dst] \
  npsim-index medium.db [rows s s 3 "metric=npsim threads=2"] \
  seeding large.db "[rows s s 2 threads=2] LIMIT 9" \
  guesses large.db "[rows noise noise 2 threads=2] LIMIT 9" \
  sketches large.db "[rows deep deep 2 threads=2] LIMIT 9" \
  approx large.db [rows s s 2 "recall=0.5 threads=2" approx] \
  dense-clusters large.db {SELECT * FROM knn_clusters('close', 1, 'threads=2')} \
  search-sketches large.db {
    SELECT n.* FROM deep, knn_search(v, 2, 'deep', 'threads=2') AS n WHERE id <= 67} \
]
reset_db
