#include "frontend/renumber.h"

namespace ptx {

static void renumber(Operand &operand, const Renumbering &renumbering) {
  if (operand.is(Operand::Kind::Function) && renumbering.function)
    operand.id = indexOf(renumbering.function(operand.function()));
  if (operand.is(Operand::Kind::Variable) && renumbering.variable)
    operand.id = indexOf(renumbering.variable(operand.variable()));
  for (Operand &element : operand.elements)
    renumber(element, renumbering);
}

static void renumber(Function &function, const Renumbering &renumbering) {
  for (Parameter &parameter :
       llvm::concat<Parameter>(function.signature.results, function.signature.parameters))
    renumber(parameter.storage, renumbering);
  for (Instruction &instruction : function.body)
    for (Operand &operand : instruction.operands)
      renumber(operand, renumbering);
  if (renumbering.function)
    for (Label &label : function.labels)
      for (FunctionId &target : label.callTargets)
        target = renumbering.function(target);
}

void renumber(Module &module, const Renumbering &renumbering) {
  for (Function &function : module.functions)
    renumber(function, renumbering);
  for (Variable &variable : module.variables)
    for (Relocation &relocation : variable.relocations)
      renumber(relocation.target, renumbering);
}

} // namespace ptx
