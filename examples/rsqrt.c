#include <math.h>

float my_rsqrt(float x) { return 1 / sqrtf(x); }
