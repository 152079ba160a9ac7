// HIP's texture and surface objects. A handle points at the hardware's descriptors, with three
// words of the runtime's between them.
#pragma once

#include "devlib/devlib.h"
#include "devlib/image_codes.h"

namespace image {

using Words4 = uint32_t __attribute__((ext_vector_type(4)));
using Words8 = uint32_t __attribute__((ext_vector_type(8)));

constexpr uint32_t field(uint32_t word, unsigned position, unsigned length) {
  return word >> position & ((1U << length) - 1);
}

struct Object {
  uint32_t descriptor[8]; // of an image; the first four of a buffer, for linear memory
  uint32_t channelType;   // hsa_ext_image_channel_type_t
  uint32_t channelOrder;  // hsa_ext_image_channel_order_t
  uint32_t width;
  uint32_t unused;
  uint32_t sampler[4]; // of a texture only
};

enum ChannelOrder : uint32_t { Red = 1, RedGreen = 3, AllFour = 8 };
enum DescriptorType : uint32_t { Image1d = 8, Image2d, Image3d, Cube, Array1d, Array2d };

class Handle {
public:
  explicit Handle(uint64_t address) : object(reinterpret_cast<CONSTANT const Object *>(address)) {}

  CONSTANT const Object *operator->() const { return object; }

  Words8 descriptor() const {
    CONSTANT const uint32_t *w = object->descriptor;
    return {w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]};
  }

  uint32_t type() const { return object->descriptor[3] >> 28; }
  bool isLinearMemory() const { return type() < Image1d; }
  /// These two are meaningless for an image without that axis.
  uint32_t height() const {
    return field(object->descriptor[2], 14, ptx_target_generation >= 12 ? 16 : 14) + 1;
  }
  uint32_t depthOrLayers() const {
    return field(object->descriptor[4], 0, ptx_target_generation >= 12 ? 14 : 13) + 1;
  }

private:
  CONSTANT const Object *object;
};

} // namespace image
