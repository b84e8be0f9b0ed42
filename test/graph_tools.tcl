# What the knn_graph tests share.
source [file dirname [info script]]/harness.tcl

proc graph_command {command {graph g} {connection db}} {
  $connection eval "INSERT INTO ${graph}([lindex [split $graph .] end]) VALUES ('$command')"
}

# `ok` if the graph has the rows of the join, to the bit and in order; else where they part.
proc compare_graph {source k {options {}} {graph g} {connection db}} {
  set columns "quote(r_id) || ' ' || quote(s_id), rank, distance"
  set got [$connection eval "SELECT $columns FROM $graph"]
  set wanted [$connection eval "SELECT $columns FROM knn_join(\$source, \$source, $k, \$options)"]
  if {$got eq $wanted} {return ok}
  foreach {a b c} $got {x y z} $wanted {
    if {[list $a $b $c] ne [list $x $y $z]} {return "$a $b $c, not $x $y $z"}
  }
}

# Whether `script` made the connection read a source. Any such read replaces knn_stats().
proc reads_source {script {connection db}} {
  $connection eval {SELECT * FROM knn_join('VALUES (1, NULL)', 'VALUES (2, NULL)', 1)}
  uplevel 1 $script
  $connection onecolumn {SELECT json_extract(knn_stats(), '$.s_rows') > 0}
}

proc make_graph {{arguments {t, k=3}} {rows 30} {path :memory:}} {
  reset_db $path
  make_table t $rows 4
  db eval "CREATE VIRTUAL TABLE g USING knn_graph($arguments)"
}

# Points on a line, with keys of any kind.
proc line_table {definition keys} {
  reset_db
  db eval "CREATE TABLE t$definition"
  set place 0
  foreach key $keys {db eval "INSERT INTO t(id, v) VALUES ($key, kit_pack('[incr place]', 'f32'))"}
}
