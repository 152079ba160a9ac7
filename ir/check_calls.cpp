// Calls against the signatures of their callees.
#include "frontend/wording.h"
#include "ir/check_context.h"

#include <fmt/format.h>

namespace ir {
namespace {

using namespace ptx;
using Kind = Operand::Kind;

uint64_t bytesOf(Type type) { return (bitWidth(type) + 7) / 8; }

class CallChecker {
public:
  CallChecker(const CheckContext &context, Instruction &call) : context(context), call(call) {}

  Verdict check() {
    const Signature *signature = nullptr;
    if (Verdict problem = findSignature(signature))
      return problem;
    call.operands[0].isWritten = true;
    if (Verdict problem = checkList(call.operands[0], signature->results, "result"))
      return problem;
    return checkList(call.operands[2], signature->parameters, "argument");
  }

private:
  Verdict findSignature(const Signature *&signature) {
    Operand &callee = call.operands[1];
    const bool hasTargets = call.operands.size() > 3;
    if (callee.is(Kind::Function)) {
      const Function &function = context.module[callee.function()];
      if (function.isKernel)
        return Problem{callee.range, quoted(callee.range) + " is a kernel, and cannot be called"};
      if (hasTargets)
        return Problem{call[3].range, "a direct call takes no prototype or list of targets"};
      callee.type = Type::U64;
      signature = &function.signature;
      return std::nullopt;
    }
    if (!callee.is(Kind::Register))
      return Problem{callee.range, quoted(callee.range) + " is not a function"};
    if (!hasTargets)
      return Problem{callee.range, "an indirect call needs a '.callprototype' or '.calltargets'"};
    const Label &label = context.function[call[3].label()];
    if (label.kind == Label::Kind::Prototype)
      signature = &label.prototype;
    else if (label.kind == Label::Kind::CallTargets)
      signature = &context.module[label.callTargets.front()].signature;
    else
      return Problem{call[3].range,
                     quoted(call[3].range) + " is not a '.callprototype' or '.calltargets'"};
    return checkScalar(context, call, callee, Type::U64, false);
  }

  Verdict checkList(Operand &list, llvm::ArrayRef<Parameter> formals, llvm::StringRef noun) {
    if (list.elements.size() + 1 == formals.size() && formals.back().size == 0)
      formals = formals.drop_back(); // an array of open size may be left out
    if (list.elements.size() != formals.size())
      return Problem{list.range,
                     fmt::format("{} has {}, but the call has {}", quoted(call[1].range),
                                 counted(formals.size(), noun), list.elements.size())};
    for (auto [actual, formal] : llvm::zip_equal(list.elements, formals))
      if (Verdict problem = checkActual(actual, formal, list.isWritten))
        return problem;
    return std::nullopt;
  }

  Verdict checkActual(Operand &actual, const Parameter &formal, bool isWritten) {
    uint64_t size = 0;
    Type type = formal.storage.type;
    if (actual.is(Kind::Sink) && isWritten) {
      actual.type = type;
      actual.isWritten = true;
      size = formal.size;
    } else if (actual.is(Kind::Variable)) {
      const Variable &variable = context.module[actual.variable()];
      if (variable.space != Space::Param || actual.value != 0 || actual.isNegated)
        return Problem{actual.range,
                       "a call passes registers, constants and whole '.param' variables"};
      if (context.parameters.contains(actual.id) || context.results.contains(actual.id))
        return Problem{actual.range,
                       "a call cannot pass on the function's own " + quoted(actual.range),
                       "copy it through a register or another '.param' variable"};
      actual.type = Type::U64;
      actual.isWritten = isWritten;
      size = formal.size == 0 ? 0 : variable.size;
    } else if (actual.is(Kind::Vector) && !actual.isNegated) {
      actual.type = type;
      actual.isWritten = isWritten;
      for (Operand &component : actual.elements)
        if (Verdict problem = checkScalar(context, call, component, type, isWritten))
          return problem;
      size = actual.elements.size() * bytesOf(type);
    } else {
      if (Verdict problem = checkScalar(context, call, actual, type, isWritten))
        return problem;
      size = bytesOf(type);
    }
    if (size != formal.size)
      return Problem{actual.range,
                     fmt::format("{} has {}, but {} expects {}", quoted(actual.range),
                                 counted(size, "byte"), quoted(call[1].range), formal.size)};
    return std::nullopt;
  }

  const CheckContext &context;
  Instruction &call;
};

} // namespace

Verdict checkCall(const CheckContext &context, Instruction &call) {
  return CallChecker(context, call).check();
}

Verdict checkCallTargets(const Module &module, const Label &label) {
  const Function &first = module[label.callTargets.front()];
  for (FunctionId id : label.callTargets) {
    const Function &target = module[id];
    if (target.isKernel)
      return Problem{label.name, quoted(target.name) + " is a kernel, and cannot be called"};
    if (!haveSameLayout(first.signature, target.signature))
      return Problem{label.name, fmt::format("the targets {} and {} have different parameters",
                                             quoted(first.name), quoted(target.name))};
  }
  return std::nullopt;
}

} // namespace ir
