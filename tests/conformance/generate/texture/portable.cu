// Fetches that build as CUDA and as HIP. The HIP build, with AMD's device library, checks the
// simulator's image instructions and descriptors against the same recording.
#if defined(__HIP__) && !defined(__HIPCC_RTC__)
#include <hip/hip_runtime.h>
#endif

#ifdef __HIP__
using Texture = hipTextureObject_t;
using Surface = hipSurfaceObject_t;
#else
using Texture = cudaTextureObject_t;
using Surface = cudaSurfaceObject_t;
#endif

#define KERNEL(name, Handle)                                                                       \
  extern "C" __global__ void name(const float4 *in, float4 *out, Handle image)
#define FETCH(name, expression)                                                                    \
  KERNEL(name, Texture) {                                                                          \
    float4 at = in[threadIdx.x];                                                                   \
    out[threadIdx.x] = expression;                                                                 \
  }
#define INT __float_as_int

FETCH(linear, tex1Dfetch<float4>(image, INT(at.x)))
FETCH(sample_1d, tex1D<float4>(image, at.x))
FETCH(sample_2d, tex2D<float4>(image, at.x, at.y))
FETCH(sample_3d, tex3D<float4>(image, at.x, at.y, at.z))
FETCH(sample_a1d, tex1DLayered<float4>(image, at.y, INT(at.x)))
FETCH(sample_a2d, tex2DLayered<float4>(image, at.y, at.z, INT(at.x)))

// gfx90a has neither gathers nor levels.
#ifndef __gfx90a__
FETCH(level, tex2DLod<float4>(image, at.x, at.y, at.z))
FETCH(gradient, tex2DGrad<float4>(image, at.x, at.y, make_float2(at.z, 0), make_float2(0, at.z)))
// HIP numbers the components differently, so the texture is grey.
FETCH(gather, tex2Dgather<float4>(image, at.x, at.y, 1))
#endif

KERNEL(surface, Surface) {
  float4 at = in[threadIdx.x], texel;
  surf2Dread(&texel, image, INT(at.x), INT(at.y));
  out[threadIdx.x] = texel;
  surf2Dwrite(make_float4(texel.w, texel.x, at.z, texel.y), image, INT(at.x), INT(at.y));
}
