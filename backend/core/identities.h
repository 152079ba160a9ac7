// `select true, x, x` stands in for x while one of LLVM's passes runs. It has any type, and a place
// in the function. Scalar evolution and known bits look through it; patterns do not.
#pragma once

namespace llvm {
class Function;
class Instruction;
class Value;
} // namespace llvm

namespace backend {

llvm::Instruction *insertIdentity(llvm::Value *value, llvm::Instruction *before);
bool isIdentity(const llvm::Value &value);
void removeIdentities(llvm::Function &function);

} // namespace backend
