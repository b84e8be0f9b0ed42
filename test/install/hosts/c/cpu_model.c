// What __builtin_cpu_supports() needs to link. Apple's runtime has these, and zig's does not.
unsigned __cpu_model[4], __cpu_features2[3];
int __cpu_indicator_init(void);

int __cpu_indicator_init(void) {
  return 0;
}
