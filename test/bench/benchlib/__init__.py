"""What the benchmarks share: data sets, timing, checking and reporting."""
