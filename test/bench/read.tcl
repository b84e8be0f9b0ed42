# Times knn_read into a table against a copy of the same rows between tables, on one database file.
# usage: make build/kit.so all && tclsh test/bench/read.tcl
source [file dirname [info script]]/../harness.tcl

proc write_vectors {path descr type fortran rows d} {
  set header "{'descr': '$descr', 'fortran_order': $fortran, 'shape': ($rows, $d), }"
  set channel [open $path wb]
  if {$path eq "a.npy"} {puts -nonewline $channel [binary format a8sA118 \x93NUMPY\1 118 $header]}
  set prefix [expr {$path eq "a.npy" ? "" : [binary format i $d]}]
  db eval {SELECT kit_vector('uniform', 1, id, $d, $type) AS v FROM ids} {
    puts -nonewline $channel $prefix
    puts -nonewline $channel $v
  }
  close $channel
}

proc milliseconds_to_insert {query} {
  db eval {DROP TABLE IF EXISTS target; CREATE TABLE target(id INTEGER PRIMARY KEY, v BLOB)}
  expr {[lindex [time {db eval "INSERT INTO target $query"}] 0] / 1000.0}
}

puts "| File | Rows | `knn_read`, ms | Copy, ms | Ratio |\n|---|---|---|---|---|"
foreach {label path descr type fortran rows d} {
  {.npy float32}          a.npy   <f4 f32 False 1000   128
  {.npy float32}          a.npy   <f4 f32 False 500000 8
  {.npy float32}          a.npy   <f4 f32 False 30000  768
  {.npy float64}          a.npy   <f8 f64 False 30000  768
  {.npy float16}          a.npy   <f2 f16 False 30000  768
  {.npy float32, Fortran} a.npy   <f4 f32 True  30000  768
  .fvecs                  a.fvecs {}  f32 False 200000 128
  .bvecs                  a.bvecs {}  u8  False 200000 128
} {
  reset_db bench.db
  db eval {PRAGMA synchronous = OFF}
  make_table ids $rows 0
  write_vectors $path $descr $type $fortran $rows $d
  set read "SELECT id, vector FROM knn_read('$path')"
  db eval "CREATE TABLE source(id INTEGER PRIMARY KEY, v BLOB); INSERT INTO source $read"
  lassign {Inf Inf} ours copy
  foreach round {1 2 3 4 5} {
    set ours [expr {min($ours, [milliseconds_to_insert $read])}]
    # SELECT * lets SQLite copy whole records, which is its fastest way.
    set copy [expr {min($copy, [milliseconds_to_insert {SELECT * FROM source}])}]
  }
  puts [format "| %s | %d x %d | %.1f | %.1f | %.2f |" $label $rows $d $ours $copy [expr {$ours / $copy}]]
}
finish_test
