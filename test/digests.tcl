# Prints a hash of each of some joins, to compare between CPUs: tclsh digests.tcl ?best kernel?
source [file dirname [info script]]/harness.tcl

if {$argc && [lindex [kernels] end] ne $argv} {puts "expected $argv; the kernels are [kernels]"}

# These kinds are made without libm, whose last bits vary between CPUs.
foreach kind {uniform clusters low_rank huge denormal} {
  foreach {type metrics} {
    f32 {l2 cosine dot l1 npsim} f64 l2 f16 cosine bf16 dot i8 {l2 cosine dot l1} u8 {l2 dot} bit hamming
  } {
    make_table t 150 [expr {$type eq "bit" ? 136 : 37}] -kind $kind -type $type
    foreach metric $metrics {
      puts "$kind $type $metric [digest [join_sql t t 5 metric=$metric]]"
    }
  }
}
finish_test
