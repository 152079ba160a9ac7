#include "ir/passes.h"

#include <llvm/ADT/StringExtras.h>

namespace ir {
namespace {

using ptx::Op;

bool endsBlock(const ptx::Instruction &instruction) {
  return llvm::is_contained({Op::Bra, Op::BrxIdx, Op::Ret, Op::Exit, Op::Trap}, instruction.op);
}

void cutIntoBlocks(const ptx::Function &function, FunctionFacts &facts) {
  uint32_t size = function.body.size();
  std::vector<bool> isStart(size + 1);
  isStart[0] = isStart[size] = true;
  for (const ptx::Label &label : function.labels)
    if (label.kind == ptx::Label::Kind::Code)
      isStart[label.position] = true;
  for (uint32_t index = 0; index < size; ++index)
    if (endsBlock(function.body[index]))
      isStart[index + 1] = true;

  for (uint32_t index = 0; index <= size; ++index) {
    if (isStart[index])
      facts.blocks.push_back({.begin = index});
    facts.blocks.back().end = std::min(index + 1, size);
  }
  for (const ptx::Label &label : function.labels) {
    auto isBefore = [&](const Block &block) { return block.begin < label.position; };
    facts.blockOfLabel.push_back(llvm::partition_point(facts.blocks, isBefore) -
                                 facts.blocks.begin());
  }
}

void connectBlocks(const ptx::Function &function, FunctionFacts &facts) {
  for (uint32_t index = 0; index + 1 < facts.blocks.size(); ++index) {
    Block &block = facts.blocks[index];
    const ptx::Instruction &last = function.body[block.end - 1];
    auto jumpTo = [&](ptx::LabelId label) {
      block.successors.push_back(facts.blockOfLabel[ptx::indexOf(label)]);
    };
    if (last.op == Op::Bra)
      jumpTo(last[0].label());
    if (last.op == Op::BrxIdx)
      llvm::for_each(function[last[1].label()].branchTargets, jumpTo);
    if (last.guard || !endsBlock(last))
      block.successors.push_back(index + 1);
  }
}

void markReachable(std::vector<Block> &blocks) {
  std::vector<uint32_t> pending{0};
  while (!pending.empty()) {
    Block &block = blocks[pending.back()];
    pending.pop_back();
    if (!std::exchange(block.isReachable, true))
      llvm::append_range(pending, block.successors);
  }
}

} // namespace

void buildFlowGraphs(Program &program) {
  for (auto [function, facts] : llvm::zip(program.module.functions, program.functions)) {
    if (!function.isDefined)
      continue;
    cutIntoBlocks(function, facts);
    connectBlocks(function, facts);
    markReachable(facts.blocks);
  }
}

void dumpFlowGraphs(const Program &program, llvm::raw_ostream &out) {
  for (auto [function, facts] : llvm::zip(program.module.functions, program.functions)) {
    out << function.name << ":\n";
    for (auto [index, block] : llvm::enumerate(facts.blocks)) {
      out << "  block " << index << " [" << block.begin << ", " << block.end << ")";
      for (uint32_t successor : block.successors)
        out << " -> " << successor;
      out << (block.isReachable ? "\n" : " unreachable\n");
    }
  }
}

} // namespace ir
