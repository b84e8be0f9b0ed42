# The longest that a call works without looking for an interrupt, in CPU time, on large inputs.
# usage: make bench-interrupt [SETS='pattern ...']
source [file dirname [info script]]/../harness.tcl

set promise_ms 100
set budget_ms 6000 ;# a call that would take longer is interrupted, and its clean-up counts too

set tables {
  million {1000000 24 -kind low_rank -groups 500000}
  flat    {1000000 3}
  copies  {1000000 8 -kind duplicates}
  few     {300 24 -kind low_rank -seed 2 -groups 300}
  mid     {100000 24 -kind low_rank}
  deep    {20000 4096 -kind low_rank -type f16}
  widest  {1000 65536 -type i8}
  bits    {1000000 256 -type bit}
}
set shuffled {'SELECT ''n'' || (id * 7919 % 1000003), v FROM million'}

# One thread does every task itself, so no worker's long task can hide behind a polling caller.
set workloads [subst -nocommands {
  self-join        {knn_join('million', 'million', 10, 'threads=1')}
  many-against-few {knn_join('million', 'few', 3, 'threads=1 metric=cosine')}
  few-against-many {knn_join('few', 'million', 10, 'threads=1 metric=dot')}
  l1               {knn_join('few', 'million', 10, 'threads=1 metric=l1')}
  hamming          {knn_join('SELECT id, v FROM bits LIMIT 99', 'bits', 10, 'threads=1 metric=hamming')}
  tree             {knn_join('flat', 'flat', 2, 'threads=1')}
  tree-large-k     {knn_join('flat', 'flat', 300000, 'threads=1')}
  copies           {knn_join('copies', 'copies', 2, 'threads=1')}
  large-k          {knn_join('few', 'million', 300000, 'threads=1')}
  every-row        {knn_join('few', 'million', 1000000, 'threads=1')}
  radius           {knn_join('few', 'million', NULL, 'threads=1 radius=1000')}
  groups           {knn_join('million', 'million', 1, 'threads=1 group_by=g')}
  text-ids         {knn_join($shuffled, 'few', 1, 'threads=1 self=0')}
  look-ups         {few LEFT JOIN knn_join('million', 'few', 3, 'threads=1') ON s_id = few.id}
  deep             {knn_join('deep', 'deep', 10, 'threads=1')}
  deep-portable    {knn_join('deep', 'deep', 10, 'threads=1 kernel=portable')}
  widest           {knn_join('widest', 'widest', 100, 'threads=1')}
  widest-portable  {knn_join('widest', 'widest', 10, 'threads=1 kernel=portable metric=l1')}
  passes           {knn_join('few', 'million', 100000, 'threads=1 memory=64MB')}
  bnlj             {knn_join('widest', 'widest', 10, 'bnlj', 'threads=1')}
  approx           {knn_join('million', 'million', 10, 'approx', 'threads=1 metric=dot recall=0.5')}
  approx-large-k   {knn_join('mid', 'mid', 1000, 'approx', 'threads=1')}
  approx-deep      {knn_join('deep', 'deep', 5, 'approx', 'threads=1')}
  dst              {knn_join('million', 'million', 2, 'dst', 'threads=1 window=1 leaf=20')}
  equal-width      {knn_join('mid', 'million', 5, 'equal_width', 'threads=1 partitions=1000000')}
  partitions       {knn_partitions('million', 'dst', 'threads=1 leaf=1')}
  npsim            {knn_join('few', 'million', 1000, 'threads=1 metric=npsim')}
  npsim-large-k    {knn_join('few', 'million', 500000, 'threads=1 metric=npsim intervals=2')}
  npsim-widest     {knn_join('widest', 'widest', 10, 'threads=1 metric=npsim')}
  clusters         {knn_clusters('flat', 0.02, 'threads=1')}
  search           {few, knn_search(few.v, 10, 'million', 'threads=1')}
  search-large-k   {few, knn_search(few.v, 1000000, 'million', 'threads=1')}
  search-ids       {few, knn_search('n7919', 10, $shuffled, 'threads=1')}
  search-deep      {deep, knn_search(deep.v, 10, 'deep', 'threads=1') WHERE id < 80}
  search-npsim     {few, npsim_knn(few.v, 300000, 'million', 'threads=1') WHERE id < 4}
  json             {widest WHERE id < 3 AND knn_vector(knn_json(knn_vector(knn_json(v, 'i8')))) = ''}
}]
set scripts [dict map {name from} $workloads {string cat "SELECT count(*) FROM $from"}]
dict set scripts graph-build {CREATE VIRTUAL TABLE g USING knn_graph(flat, k=2, threads=1)}
dict set scripts graph-refresh {
  UPDATE flat SET v = knn_vector(json_array(id * 1e-6, 0, 0)) WHERE id % 50 = 0;
  SELECT count(*) FROM g WHERE s_id = 9; INSERT INTO g(g) VALUES ('refresh')}
dict set scripts graph-check {INSERT INTO g(g) VALUES ('integrity-check')}

proc is_chosen {name} {
  foreach pattern $::argv {if {[string match $pattern $name]} {return 1}}
  expr {![llength $::argv]}
}

puts "| Call | Longest gap, ms | Ran to the end |\n|---|---|---|"
set worst 0
dict for {name sql} $scripts {
  if {![is_chosen $name]} continue
  foreach table [dict keys $tables] {
    if {![regexp "\\m$table\\M" $sql]} continue
    make_table $table {*}[dict get $tables $table]
    dict unset tables $table
  }
  # The graph is needed afterwards.
  lassign [interrupted [expr {$name eq "graph-build" ? 1e6 : $budget_ms}] $sql] stopped message
  set gap [db onecolumn {SELECT kit_longest_gap()}]
  if {$stopped && $message ne "interrupted"} {error "$name: $message"}
  puts [format "| %s | %.0f | %s |" $name $gap [expr {$stopped ? "no" : "yes"}]]
  set worst [expr {max($worst, $gap)}]
}
do_test within-the-promise {expr {$worst <= $promise_ms}} 1
finish_test
