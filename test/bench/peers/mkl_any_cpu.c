/* Preloaded into the MKL peer: MKL keeps its fastest code for CPUs that these functions call
 * Intel's. */
int mkl_serv_intel_cpu_true(void) {
  return 1;
}
int mkl_serv_intel_cpu(void) {
  return 1;
}
