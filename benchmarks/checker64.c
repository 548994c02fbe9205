/* The usual float64 checker: glibc's double function against its long double one, with OpenMP, on
 * random patterns from 0.125 to 4. Build with -DOP=exp. Usage: checker64 INPUTS. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PASTE(a, b) a##b
#define LONG(op) PASTE(op, l)

static inline uint64_t bits_of(double x) { uint64_t b; memcpy(&b, &x, 8); return b; }
static inline double double_of(uint64_t b) { double x; memcpy(&x, &b, 8); return x; }

int main(int argc, char **argv) {
  const uint64_t count = argc > 1 ? atoll(argv[1]) : 1;
  const uint64_t first = bits_of(0.125), stretch = (bits_of(4.0) - first) / count;
  uint64_t misrounded = 0;
  double worst = 0;
#pragma omp parallel for schedule(dynamic, 65536) reduction(+ : misrounded) reduction(max : worst)
  for (uint64_t i = 0; i < count; i++) {
    uint64_t noise = i * 0x9E3779B97F4A7C15;
    double x = double_of(first + i * stretch + ((noise >> 32) * stretch >> 32));
    double got = OP(x);
    long double exact = LONG(OP)(x);
    double rounded = (double)exact;
    uint64_t exponent = bits_of(rounded) >> 52 & 0x7ff;
    double error = (double)(got - exact) * double_of((2046 + 52 - exponent) << 52);
    error = error < 0 ? -error : error;
    misrounded += got != rounded;
    worst = error > worst ? error : worst;
  }
  printf("max %.4f ULP, %llu misrounded\n", worst, (unsigned long long)misrounded);
}
