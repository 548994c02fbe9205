/* glibc's eight-lane expf, as a function over arrays.
   cc -O2 -mavx2 -shared -fPIC libmvec_exp.c -o libmvec_exp.so -lmvec */
#include <immintrin.h>
#include <string.h>

__m256 _ZGVdN8v_expf(__m256);

void vector_exp(const float *in, float *out, size_t n) {
  for (size_t i = 0; i < n; i += 8) {
    size_t bytes = (n - i < 8 ? n - i : 8) * sizeof *in;
    __m256 lanes = _mm256_setzero_ps();
    if (bytes == sizeof lanes) {
      _mm256_storeu_ps(out + i, _ZGVdN8v_expf(_mm256_loadu_ps(in + i)));
    } else {
      memcpy(&lanes, in + i, bytes);
      lanes = _ZGVdN8v_expf(lanes);
      memcpy(out + i, &lanes, bytes);
    }
  }
}
