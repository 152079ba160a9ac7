extern "C" __global__ void scale(int n, float factor, float *values) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    values[i] *= factor;
}
