// The constant arguments of the texture and surface helpers. The back end includes this too.
#pragma once

#include <stdint.h>

namespace image {

/// A cubemap is a layered 2D image with six layers for each cube.
enum class Geometry : uint32_t { Line, Plane, Volume, Lines, Planes };

/// What a surface access does outside the surface.
enum class Boundary : uint32_t { Trap, Clamp, Zero };

enum class Reduction : uint32_t {
  Add,
  And,
  Or,
  SignedMin,
  SignedMax,
  UnsignedMin,
  UnsignedMax,
  FormatMin, // signed if the surface's format is
  FormatMax,
};

enum class Attribute : uint32_t {
  Width,
  Height,
  Depth,
  Layers,
  Levels,
  Samples,
  ChannelType,
  ChannelOrder,
  IsLinearMemory,
  IsTexture,
  HasNormalizedCoordinates,
  Filter,
  AddressModeX,
  AddressModeY,
  AddressModeZ,
};

} // namespace image
