/* The usual exhaustive checker: glibc's float function against its double one, with OpenMP.
 * Build with -DOP=exp. Usage: checker STRIDE [alone]. It takes one batch in STRIDE, and with
 * `alone` it calls only the float function, which is the floor. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PASTE(a, b) a##b
#define SINGLE(op) PASTE(op, f)
enum { BATCH = 1 << 12 };

static inline uint64_t bits_of(double x) { uint64_t b; memcpy(&b, &x, 8); return b; }
static inline double double_of(uint64_t b) { double x; memcpy(&x, &b, 8); return x; }

int main(int argc, char **argv) {
  const uint32_t stride = atoi(argv[1]);
  /* A call through a register is quicker than one through the dynamic linker's table. */
  float (*volatile find_single)(float) = SINGLE(OP), (*single)(float) = find_single;
  double (*volatile find_wide)(double) = OP, (*wide)(double) = find_wide;
  uint64_t misrounded = 0, worst = 0;
#pragma omp parallel for schedule(dynamic, 64) reduction(+ : misrounded) reduction(max : worst)
  for (uint32_t batch = 0; batch < (1ull << 32) / BATCH; batch += stride) {
    float x[BATCH], got[BATCH];
    double exact[BATCH];
    for (uint32_t i = 0; i < BATCH; i++) {
      uint32_t bits = batch * BATCH + i;
      memcpy(&x[i], &bits, 4);
    }
    for (int i = 0; i < BATCH; i++) got[i] = single(x[i]);
    if (argc > 2) {
      __asm__ volatile("" : : "r"(got) : "memory");
      continue;
    }
    for (int i = 0; i < BATCH; i++) exact[i] = wide(x[i]);
    /* No branch and no call, so that this loop vectorises. */
    for (int i = 0; i < BATCH; i++) {
      float rounded = (float)exact[i];
      int64_t exponent = bits_of(exact[i]) >> 52 & 0x7ff;
      exponent = exponent < 1023 - 126 ? 1023 - 126 : exponent;
      double error = fabs(got[i] - exact[i]) * double_of((uint64_t)(2046 + 23 - exponent) << 52);
      int both_nan = (got[i] != got[i]) & (rounded != rounded);
      int right = (got[i] == rounded) | both_nan;
      uint64_t rank = right & !(fabsf(rounded) < INFINITY) ? 0 : bits_of(error);
      misrounded += !right;
      worst = rank > worst ? rank : worst;
    }
  }
  printf("max %.6f ULP, %llu misrounded\n", double_of(worst), (unsigned long long)misrounded);
}
