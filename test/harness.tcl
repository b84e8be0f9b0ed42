# What every test file sources first. README.md in this folder lists the commands.
package require sqlite3

proc env_or {name default} {
  expr {[info exists ::env($name)] ? $::env($name) : $default}
}

set root [file dirname [file dirname [file normalize [info script]]]]
set build [file normalize [env_or KNNJOIN_BUILD $root/build]]
set env(KNNJOIN_BUILD) $build
set extension $build/knnjoin[info sharedlibextension]
set data [file normalize [env_or KNNJOIN_DATA $root/../shared/data]]
set instrumented [env_or KNNJOIN_INSTRUMENTED 0]
set tclsh [env_or KNNJOIN_TCLSH [list [info nameofexecutable]]]
array set tally {passed 0 failed 0 skipped 0}
set test_prefix [file rootname [file tail $argv0]]
expr {srand([env_or KNNJOIN_SEED 1])}

# Each process works in an empty folder, which finish_test removes.
set scratch $build/scratch/$test_prefix-[pid]
file delete -force $scratch
file mkdir $scratch
cd $scratch

# Connections

proc open_db {{name db} {path :memory:} args} {
  sqlite3 $name $path {*}$args
  $name enable_load_extension 1
  foreach library [list $::extension $::build/kit[info sharedlibextension]] {
    $name eval {SELECT load_extension($library)}
  }
  $name nullvalue NULL
}

proc reset_db {{path :memory:}} {
  db close
  file delete $path $path-journal $path-wal $path-shm
  open_db db $path
}

proc execsql {sql {connection db}} {
  uplevel 1 [list $connection eval $sql]
}

proc catchsql {sql {connection db}} {
  list [catch {uplevel 1 [list $connection eval $sql]} result] $result
}

# Cases

proc same_words {got expected} {
  if {$got eq $expected} {return 1}
  expr {[string is list $got] && [string is list $expected]
        && [list {*}$got] eq [list {*}$expected]}
}

proc do_test {name script expected} {
  if {[catch {uplevel 1 $script} got]} {
    set got "error: $got"
  } elseif {[same_words $got $expected]} {
    incr ::tally(passed)
    return
  }
  incr ::tally(failed)
  puts "FAILED $::test_prefix-$name"
  puts "  expected: [string range [string trim $expected] 0 999]"
  puts "       got: [string range $got 0 999]"
  if {[env_or KNNJOIN_BAIL 0]} finish_test
}

proc do_execsql_test {name sql {expected {}}} {
  uplevel 1 [list do_test $name [list execsql $sql] $expected]
}

proc do_catchsql_test {name sql expected} {
  uplevel 1 [list do_test $name [list catchsql $sql] $expected]
}

proc do_error_test {name sql message} {
  uplevel 1 [list do_catchsql_test $name $sql [list 1 $message]]
}

proc skip_test {name reason} {
  incr ::tally(skipped)
  puts "skipped $::test_prefix-$name: $reason"
}

proc have_data {name path} {
  if {[file exists $::data/$path]} {return 1}
  skip_test $name "\$KNNJOIN_DATA has no $path"
  return 0
}

proc finish_test {} {
  db close
  cd $::root
  file delete -force $::scratch
  puts "$::tally(passed) passed, $::tally(failed) failed, $::tally(skipped) skipped"
  exit [expr {$::tally(failed) > 0}]
}

# Data

proc vec {numbers {type f32}} {
  db onecolumn {SELECT kit_pack($numbers, $type)}
}

proc make_table {name rows dimensions args} {
  set o [dict merge {-kind uniform -seed 1 -type f32 -groups 1 -first 1} $args]
  foreach key {kind seed type groups first} {set $key [dict get $o -$key]}
  set declared [expr {$type eq "f32" ? "BLOB" : "[string toupper $type]_BLOB"}]
  db eval "
    DROP TABLE IF EXISTS $name;
    CREATE TABLE ${name}(id INTEGER PRIMARY KEY, v $declared, g INTEGER);
    WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT $rows)
    INSERT INTO $name
    SELECT $first + i, kit_vector('$kind', $seed, i, $dimensions, '$type'),
           (i * 2654435761 >> 7) % $groups
    FROM n"
}

proc fill_table {name vectors {type f32}} {
  make_table $name 0 0 -type $type
  foreach numbers $vectors {
    db eval "INSERT INTO ${name}(v) VALUES (kit_pack(\$numbers, \$type))"
  }
}

proc random_int {low high} {
  expr {$low + int(rand() * ($high - $low + 1))}
}

proc pick {choices} {
  lindex $choices [random_int 0 [expr {[llength $choices] - 1}]]
}

# One of `metrics`, and a type and number of dimensions that suit it.
proc pick_space {metrics dimensions} {
  set metric [pick $metrics]
  if {$metric eq "hamming"} {return [list $metric bit [expr {8 * $dimensions}]]}
  list $metric [pick {f32 f32 f32 f64 f16 bf16 i8 u8}] $dimensions
}

proc read_file {path} {
  set channel [open $path rb]
  try {read $channel} finally {close $channel}
}

proc write_file {path bytes} {
  set channel [open $path wb]
  try {puts -nonewline $channel $bytes} finally {close $channel}
}

# The brute force

proc sql_quote {text} {
  return '[string map {' ''} $text]'
}

# The arguments of kit_check and kit_brute_force, as SQL, for a call of knn_join.
proc oracle_arguments {r s k options} {
  set o {metric l2 type f32 radius NULL min_distance NULL group same}
  dict set o self [expr {$r ne $s}]
  if {[string match *metric=hamming* $options]} {dict set o type bit}
  foreach {- name value} [regexp -all -inline {(\w+)=([^\s,]+)} $options] {dict set o $name $value}
  dict with o {}
  set columns "id, v"
  if {[info exists group_by]} {append columns ", $group_by"} else {set group any}
  set self [expr {!$self ? "excluded" : $r eq $s ? "wins_ties" : "allowed"}]
  set queries [lmap source [list $r $s] {
    sql_quote [expr {[regexp {\s} $source] ? $source : "SELECT $columns FROM $source"}]
  }]
  return "[join $queries ,], $k, '$metric', '$type', '$self', $min_distance, $radius, '$group'"
}

proc check_rows {sql r s k {options {}}} {
  db onecolumn "SELECT kit_check([oracle_arguments $r $s $k $options], \$sql)"
}

proc brute_force {r s k {options {}}} {
  db eval "
    CREATE TEMP TABLE IF NOT EXISTS expected(r_id, s_id, rank, distance);
    DELETE FROM temp.expected;
    SELECT kit_brute_force([oracle_arguments $r $s $k $options])"
  db eval {SELECT * FROM temp.expected}
}

proc join_sql {r s k {options {}} {strategy exact}} {
  set arguments [list [sql_quote $r] [sql_quote $s] $k '$strategy' [sql_quote $options]]
  return "SELECT r_id, s_id, rank, distance FROM knn_join([join $arguments {, }])"
}

proc do_join_test {name r s k {options {}} {strategy exact}} {
  do_test $name [list check_rows [join_sql $r $s $k $options $strategy] $r $s $k $options] ok
}

proc digest {sql} {
  db onecolumn "SELECT kit_digest(r_id, s_id, rank, distance) FROM ($sql)"
}

# bnlj must agree with the brute force, and every kernel and thread count with bnlj, bit for bit.
proc do_exact_test {name r s k {options {}}} {
  do_join_test $name-bnlj $r $s $k $options bnlj
  catch {digest [join_sql $r $s $k $options bnlj]} reference
  foreach kernel [kernels] {
    foreach threads [list 1 [pick {2 3 8}]] {
      set sql [join_sql $r $s $k "$options kernel=$kernel threads=$threads"]
      do_test $name-$kernel-$threads {
        expr {[digest $sql] eq $reference
              ? "same" : "not as bnlj; brute force says: [check_rows $sql $r $s $k $options]"}
      } same
    }
    # Small tables take shortcuts, but not when grouped; so one group of all sends them to the scan.
    if {[is_one_group $r $s $options]} {
      set sql [join_sql $r $s $k "$options kernel=$kernel group_by=g"]
      do_test $name-$kernel-scanned {digest $sql} $reference
    }
  }
}

proc is_one_group {r s options} {
  set others "SELECT 1 FROM $r WHERE g IS NOT 0 UNION ALL SELECT 1 FROM $s WHERE g IS NOT 0"
  expr {![string match *group_by* $options] && [catchsql $others] eq {0 {}}}
}

# The machine

proc kernels {} {
  if {![info exists ::kernels]} {
    set ::kernels [lmap kernel {portable avx2 avx512 amx neon} {
      set source {VALUES (1, x'0000803f')}
      if {[catch {db eval [join_sql $source $source 1 "self=1 kernel=$kernel"]} message]} {
        if {$kernel eq "portable"} {error $message}
        continue
      }
      set kernel
    }]
  }
  return $::kernels
}

proc stat {name} {
  db onecolumn {SELECT json_extract(knn_stats(), '$.' || $name)}
}

proc process_status {field} {
  regexp "$field:\\s*(\\d+)" [read_file /proc/self/status] - value
  return $value
}

proc peak_megabytes {script} {
  write_file /proc/self/clear_refs 5
  set before [process_status VmRSS]
  uplevel 1 $script
  expr {([process_status VmHWM] - $before) / 1024.0}
}

proc interrupted {milliseconds sql} {
  db eval {SELECT kit_interrupt_after($milliseconds)}
  try {uplevel 1 [list catchsql $sql]} finally {db progress 0 {}}
}

open_db
