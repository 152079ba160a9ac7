#include "backend/lower/emitter.h"
#include "backend/lower/rules.h"

namespace backend {

// Packing and unpacking are the same move: the emitter joins and splits vectors.
static void lowerMov(Emitter &e, const ptx::Instruction &inst) {
  e.write(inst[0], e.read(inst[1]));
}

Rules moveRules() { return {{.op = ptx::Op::Mov, .lower = lowerMov}}; }

} // namespace backend
