#include "tests/gfxsim/isa/matrix_layout.h"

#include <algorithm>

namespace gfxsim {

MatrixPlace placeOfInput(const MatrixShape &shape, unsigned elementBits, unsigned block,
                         unsigned line, unsigned k) {
  // A lane holds a whole line, and each further group of 16 lanes a copy.
  if (shape.architecture == Architecture::Rdna3)
    return {line, k};
  if (shape.architecture == Architecture::Rdna4) {
    // Runs of at most 64 bits alternate between two groups of lanes. What a wave32 has in the
    // upper half of its registers, a wave64 has in its upper lanes.
    const unsigned perLane = shape.depth / 2;
    const unsigned run = std::min(perLane, 64 / elementBits);
    const MatrixPlace place{k / run % 2 * 16 + line, k / (2 * run) * run + k % run};
    if (shape.laneCount == 32 || perLane * elementBits == 32)
      return place;
    return {place.lane + place.element / (perLane / 2) * 32, place.element % (perLane / 2)};
  }
  const unsigned lines = shape.size * shape.blocks;
  const unsigned run = shape.depth * lines / shape.laneCount;
  return {k / run * lines + block * shape.size + line, k % run};
}

MatrixPlace placeOfAccumulator(const MatrixShape &shape, unsigned elementBits, unsigned block,
                               unsigned row, unsigned column) {
  const unsigned groups = shape.laneCount / shape.size;
  if (shape.architecture == Architecture::Rdna3)
    return {row % groups * 16 + column, row / groups * (32 / elementBits)};
  if (shape.architecture == Architecture::Rdna4) {
    const unsigned perLane = 16 / groups;
    return {row % 8 / perLane * 32 + row / 8 * 16 + column, row % perLane};
  }
  // A lane holds strips of four rows, or single rows of doubles. Small blocks lie side by side.
  const unsigned height = elementBits == 64 ? 1 : 4;
  const unsigned strips = shape.size / height;
  if (strips < groups)
    return {(row / height * shape.blocks + block) * shape.size + column, row % height};
  const unsigned strip = block * strips + row / height;
  return {strip % groups * shape.size + column, strip / groups * height + row % height};
}

} // namespace gfxsim
