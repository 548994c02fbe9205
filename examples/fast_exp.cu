__device__ float fast_exp(float x) { return __expf(x); }
