// Instructions for hardware that AMD GPUs do not have. Each fails only the kernels that reach it.
#include "backend/lower/rules.h"

#include <optional>
#include <string>

namespace backend {
namespace {

using ptx::Instruction;
using ptx::Op;

std::optional<std::string> refuseMultimem(const Instruction &, const Target &) {
  return "AMD GPUs have no multicast memory; access each device's buffer on its own, or compile "
         "for sm_80";
}

std::optional<std::string> refuseTensorMemory(const Instruction &, const Target &) {
  return "AMD GPUs have no tensor memory; compile for sm_90a or sm_80, which use 'wgmma' or 'mma'";
}

std::optional<std::string> refuseTensorMap(const Instruction &, const Target &) {
  return "tensor maps are in NVIDIA's private encoding, which HIP cannot make; use 'cp.async' or "
         "'cp.async.bulk', or compile for sm_80";
}

std::optional<std::string> refuseLaunchControl(const Instruction &, const Target &) {
  return "AMD GPUs cannot cancel a block's launch; take work from an atomic counter, or compile "
         "for sm_90";
}

} // namespace

Rules refusedRules() {
  Rules rules;
  auto refuseAll = [&](std::initializer_list<Op> ops, decltype(Rule::refuse) reason) {
    for (Op op : ops)
      rules.push_back({.op = op, .hasEffects = true, .refuse = reason});
  };
  refuseAll({Op::MultimemLdReduce, Op::MultimemSt, Op::MultimemRed, Op::MultimemCpAsyncBulk,
             Op::MultimemCpReduceAsyncBulk},
            refuseMultimem);
  refuseAll({Op::Tcgen05Alloc, Op::Tcgen05Dealloc, Op::Tcgen05RelinquishAllocPermit, Op::Tcgen05Ld,
             Op::Tcgen05St, Op::Tcgen05WaitLd, Op::Tcgen05WaitSt, Op::Tcgen05Cp, Op::Tcgen05Shift,
             Op::Tcgen05Mma, Op::Tcgen05FenceBeforeThreadSync, Op::Tcgen05FenceAfterThreadSync,
             Op::Tcgen05Commit},
            refuseTensorMemory);
  refuseAll({Op::CpAsyncBulkTensor, Op::CpReduceAsyncBulkTensor, Op::CpAsyncBulkPrefetchTensor,
             Op::TensormapReplace, Op::TensormapCpFenceproxy},
            refuseTensorMap);
  refuseAll({Op::ClusterlaunchcontrolTryCancel, Op::ClusterlaunchcontrolQueryCancel},
            refuseLaunchControl);
  return rules;
}

} // namespace backend
