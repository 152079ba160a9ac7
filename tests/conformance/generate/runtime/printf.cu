// printf with each conversion, flag and size that CUDA documents. The values come from memory.
#include <cstdio>

#define KERNEL extern "C" __global__ void

KERNEL integers(const int *v) {
  printf("%d %i %u %x %X %o %c%c 100%%\n", v[0], v[1], v[1], v[2], v[2], v[0], 'o', 'k');
  printf("%hd %hu %hx\n", v[2], v[2], v[1]);
}

KERNEL long_integers(const int *v) {
  long long wide = (long long)v[2] * v[2] * v[1];
  printf("%lld %d %llu %llx %d %ld %lu\n", wide, v[0], wide, wide, v[1], (long)wide, (long)wide);
}

KERNEL widths(const int *v) {
  printf("[%6d] [%-6d] [%06d] [%+d] [% d] [%.4d] [%#x] [%#o] [%1d] [%3c]\n", v[0], v[0], v[1], v[0],
         v[0], v[0], v[0], v[0], v[2], 'c');
}

KERNEL width_arguments(const int *v) {
  printf("[%*d] [%-*d] [%*f] %d\n", 7, v[0], 5, v[1], 12, 1.5, v[0]);
}

KERNEL floats(const int *v) {
  float third = v[0] / 3.125f;
  double large = v[2] * 1e100;
  printf("%f %d %e %E %g %G %a\n", third, v[0], large, large, third, large, third);
  printf("[%10.3f] [%-10.1f] [%+.0f] [%#.0f] [%012.4e] [%lf]\n", third, third, third, third, large,
         1.0 / v[1]);
  printf("%f %f %g %g\n", large * 1e300, -large * 1e300, -0.0 * v[0], 5e-324 * v[0]);
}

KERNEL strings(const int *v) {
  printf("%s|%s|%d|%s|%s|%d\n", "one", "", v[0], "exactly8", v[0] > 0 ? "seven.." : "no", v[1]);
}

KERNEL string_widths(const int *v) {
  printf("[%10s] %d [%-10s] %d [%.3s] %d [%12.9s] %d [%2s] %d [%.0s] %d\n", "ab", v[0], "cd", v[1],
         "a long string that is cut", v[0], "another long one", v[1], "wider than two", v[0],
         "gone", v[1]);
}

KERNEL string_width_argument(const int *v) { printf("[%*s] %d\n", 11, "ab", v[0]); }

KERNEL string_in_memory(const int *v, const char *text) {
  printf("<%s> <%s> %d\n", text, text + 11, v[0]);
}

KERNEL format_in_memory(const int *v, const char *format) { printf(format, v[0], "text", 0.25); }

KERNEL pointers(const int *v) {
  printf("%p %d %p [%20p]\n", (void *)(size_t)v[0], v[1], (void *)((size_t)v[2] << 12),
         (void *)(size_t)v[2]);
}

KERNEL plain_text(const int *) {
  printf("no arguments\n");
  printf("a tab\t, a \"quote\", a backslash \\n \\101, a colon: and a comma, 5%%, gr\xc3\xbcn\n");
  printf("no line end, ");
  printf("and still none");
}

KERNEL many_arguments(const int *v) {
  int a = v[0];
  double x = a;
  printf("%d %f %d %d %f %c %lld %d %s %d %d %d %f %f %d %d %d %d %d %d %d %d %d %d\n", a, x, a + 1,
         a + 2, x / 2, 'z', 1LL << a, a + 3, "s", a + 4, a + 5, a + 6, x * 3, x * 4, 1, 2, 3, 4, 5,
         6, 7, 8, 9, a + 7);
}

// CUDA's printf returns the number of arguments, not of characters.
KERNEL returned(const int *v, int *counts) {
  counts[0] = printf("none\n");
  counts[1] = printf("%d\n", v[0]);
  counts[2] = printf("%d %% %s %f\n", v[0], "two", 3.0);
}

KERNEL many_threads(const int *v) {
  printf("block %d thread %3d of %d: %d\n", blockIdx.x, threadIdx.x, blockDim.x,
         v[threadIdx.x % 3]);
}

__device__ __noinline__ void announce(const char *who, int turn) {
  printf("%s %d, turn %d\n", who, threadIdx.x, turn);
}

KERNEL divergent(const int *v) {
  const char *formats[] = {"first %d\n", "second %x\n", "the third and longest %5d\n"};
  if (threadIdx.x % 5 == 0)
    printf(formats[threadIdx.x % 3], threadIdx.x + v[0]);
  for (int turn = 0; turn < threadIdx.x % 4; ++turn)
    announce(threadIdx.x & 8 ? "odd group" : "an even group's thread", turn);
}

KERNEL silent(const int *v, int *out) {
  if (v[0] < 0)
    printf("never\n");
  out[0] = v[1];
}
