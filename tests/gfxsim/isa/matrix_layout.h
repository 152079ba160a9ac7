#pragma once

// Where the elements of a matrix instruction's operands lie, after AMD's manuals and its matrix
// instruction calculator. D = A * B + C, with A of size x depth and square C and D, for each block.

#include "tests/gfxsim/machine/target.h"

namespace gfxsim {

struct MatrixShape {
  Architecture architecture;
  unsigned laneCount;
  unsigned size;
  unsigned depth;
  unsigned blocks;
};

/// A lane, and a position counted in elements within that lane's part of the operand.
struct MatrixPlace {
  unsigned lane;
  unsigned element;
};

/// For A, `line` is the row; for B, the column.
MatrixPlace placeOfInput(const MatrixShape &shape, unsigned elementBits, unsigned block,
                         unsigned line, unsigned k);

/// On RDNA 3 a 16-bit element takes a whole register; this gives its lower half.
MatrixPlace placeOfAccumulator(const MatrixShape &shape, unsigned elementBits, unsigned block,
                               unsigned row, unsigned column);

} // namespace gfxsim
