// The semantic passes after the checker. program.cpp lists them in order.
#pragma once

#include "ir/program.h"

namespace ir {

/// Gives FunctionFacts::blocks and blockOfLabel.
void buildFlowGraphs(Program &program);
void dumpFlowGraphs(const Program &program, llvm::raw_ostream &out);

/// Gives FunctionFacts::provedSpaces.
void resolveSpaces(Program &program);
void dumpSpaces(const Program &program, llvm::raw_ostream &out);

/// Gives the rest of FunctionFacts.
void buildCallGraph(Program &program);
void dumpCallGraph(const Program &program, llvm::raw_ostream &out);

/// Gives Program::kernels.
void splitByKernel(Program &program);
void dumpKernels(const Program &program, llvm::raw_ostream &out);

} // namespace ir
