# Runs test files, each in its own process: tclsh test/run.tcl [name or path ...]
set folder [file dirname [file normalize [info script]]]
set tclsh [expr {[info exists env(KNNJOIN_TCLSH)] ? $env(KNNJOIN_TCLSH) : [list [info nameofexecutable]]}]
array set total {passed 0 failed 0 skipped 0}

# A file that crashes, or ends without finish_test, counts as one failure.
proc run_file {path} {
  set started [clock milliseconds]
  lassign {0 0 0 0} finished passed failed skipped
  set child [open |[list {*}$::tclsh $path 2>@1]]
  while {[gets $child line] >= 0} {
    if {[regexp {^(\d+) passed, (\d+) failed, (\d+) skipped$} $line - passed failed skipped]} {
      set finished 1
    } else {
      puts $line
    }
  }
  set broke [catch {close $child} reason]
  if {!$finished || ($broke && !$failed)} {
    puts "FAILED [file tail $path]: [expr {$broke ? $reason : {it did not call finish_test}}]"
    incr failed
  }
  foreach count {passed failed skipped} {incr ::total($count) [set $count]}
  puts [format "%-24s %-6s %5d cases %6.1f s" [file tail $path] [expr {$failed ? "FAILED" : "ok"}] \
      [expr {$passed + $failed}] [expr {([clock milliseconds] - $started) / 1000.0}]]
}

if {![llength $argv]} {set argv [lsort [glob -directory $folder *.test]]}
foreach name $argv {
  run_file [expr {[file isfile $name] ? $name : "$folder/[file rootname $name].test"}]
}
set skipped [expr {$total(skipped) ? ", $total(skipped) skipped" : ""}]
puts "$total(passed) passed, $total(failed) failed$skipped"
exit [expr {$total(failed) > 0}]
