#include "ir/passes.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Support/MathExtras.h>

namespace ir {
namespace {

Kernel gather(const Program &program, ptx::FunctionId id) {
  llvm::SetVector<ptx::FunctionId, std::vector<ptx::FunctionId>> functions;
  llvm::SetVector<ptx::VariableId, std::vector<ptx::VariableId>> variables;
  functions.insert(id);
  for (size_t next = 0; next < functions.size(); ++next) {
    const FunctionFacts &facts = program.factsOf(functions[next]);
    functions.insert_range(facts.callees);
    variables.insert_range(facts.variables);
  }

  Kernel kernel{id, functions.takeVector(), variables.takeVector()};
  llvm::sort(kernel.variables);
  for (const ptx::Parameter &parameter : program.module[id].signature.parameters) {
    kernel.parameterOffsets.push_back(llvm::alignTo(kernel.parameterBytes, parameter.alignment));
    kernel.parameterBytes = kernel.parameterOffsets.back() + parameter.size;
  }
  return kernel;
}

} // namespace

void splitByKernel(Program &program) {
  for (auto [index, function] : llvm::enumerate(program.module.functions))
    if (function.isKernel && function.isDefined)
      program.kernels.push_back(gather(program, ptx::FunctionId(index)));
}

void dumpKernels(const Program &program, llvm::raw_ostream &out) {
  for (const Kernel &kernel : program.kernels) {
    out << program.module[kernel.id].name << ": " << kernel.parameterBytes << " parameter bytes\n";
    for (ptx::FunctionId id : llvm::drop_begin(kernel.functions))
      out << "  function " << program.module[id].name << "\n";
    for (ptx::VariableId id : kernel.variables)
      if (program.module[id].space != ptx::Space::Param)
        out << "  variable " << program.module[id].name << "\n";
  }
}

} // namespace ir
