# NPsim, transcribed from its definition in docs/npsim.md with no thought for speed.

namespace eval npsim {}

# The edges, and the widths.
proc npsim::cut {values step} {
  set sorted [lsort -real $values]
  set edges {}
  for {set i 0} {$i < [llength $sorted]} {incr i $step} {
    set value [lindex $sorted $i]
    if {![llength $edges] || $value != [lindex $edges end]} {lappend edges $value}
  }
  foreach value $sorted {set top([interval $edges $value]) $value}
  set i -1
  list $edges [lmap edge $edges {expr {$top([incr i]) - $edge}}]
}

proc npsim::interval {edges value} {
  expr {max(0, [lsearch -real -bisect $edges $value])}
}

# For each dimension: the first cut's edges and widths, and the second cut's edges.
proc npsim::grid {vectors options} {
  set m [llength $vectors]
  set d [llength [lindex $vectors 0]]
  set o [dict merge {theta 0.6} $options]
  set g [expr {max(1, min($m / 4, int(ceil([dict get $o theta] * $d - 1e-9))))}]
  if {[dict exists $o intervals]} {set g [dict get $o intervals]}
  for {set i 0} {$i < $d} {incr i} {
    set values [lmap vector $vectors {lindex $vector $i}]
    set second [cut $values [expr {max(1, $m / max($g - 1, 1))}]]
    lappend grid [list {*}[cut $values [expr {($m + $g - 1) / $g}]] [lindex $second 0]]
  }
  return $grid
}

# For each dimension: the value, its two intervals, and the width of the first.
proc npsim::place {grid vector} {
  concat {*}[lmap value $vector cuts $grid {
    lassign $cuts edges widths second_edges
    set first [interval $edges $value]
    list $value $first [interval $second_edges $value] [lindex $widths $first]
  }]
}

proc npsim::similarity {x y} {
  set a 0.0
  set e 0.0
  foreach {xi x1 x2 width} $x {yi y1 y2 -} $y {
    if {$x1 == $y1} {
      set a [expr {$a + ($width == 0 ? $xi == $yi : max(0, 1 - abs($xi - $yi) / $width))}]
    }
    if {$x1 == $y1 || $x2 == $y2} {set e [expr {$e + 1}]}
  }
  set d [expr {[llength $x] / 4}]
  expr {($a / $d) * ($e / $d)}
}

proc npsim::read_vectors {table type} {
  set format [dict get {f32 r* f64 q* i8 c* u8 cu*} $type]
  lmap blob [db eval "SELECT v FROM $table ORDER BY id"] {
    binary scan $blob $format values
    lmap value $values {expr {double($value)}}
  }
}

# `ok` if knn_join gives every pair of two tables from make_table its distance, in order.
proc npsim::check {r s {options {}} {strategy exact}} {
  set o [dict merge {type f32} [string map {= " "} $options]]
  set grid [grid [read_vectors $s [dict get $o type]] $o]
  foreach side {r s} {
    set placed($side) [lmap v [read_vectors [set $side] [dict get $o type]] {place $grid $v}]
  }
  set sql [join_sql $r $s 1000000 "metric=npsim self=1 $options" $strategy]
  set count 0
  foreach {r_id s_id rank distance} [db eval $sql] {
    set true [expr {1 - [similarity [lindex $placed(r) $r_id-1] [lindex $placed(s) $s_id-1]]}]
    if {abs($distance - $true) > 1e-14} {return "$r_id to $s_id is $distance, not $true"}
    set order [expr {$r eq $s && $r_id == $s_id ? 0 : $s_id}]
    if {$rank > 1 && ($distance < $last || $distance == $last && $order <= $last_order)} {
      return "$r_id has $s_id out of order"
    }
    lassign [list $distance $order] last last_order
    incr count
  }
  expr {$count == [llength $placed(r)] * [llength $placed(s)] ? "ok" : "$count rows"}
}
