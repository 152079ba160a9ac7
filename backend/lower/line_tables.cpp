#include "backend/lower/line_tables.h"

#include <llvm/IR/Module.h>

namespace backend {

LineTables::LineTables(llvm::Module &module, const ptx::Module &source)
    : source(source), builder(module) {
  module.addModuleFlag(llvm::Module::Max, "Dwarf Version", 5);
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
}

llvm::DIFile *LineTables::file(uint32_t index) {
  return builder.createFile(index < source.files.size() ? source.files[index] : "<ptx>", "");
}

void LineTables::describe(llvm::Function &function, const ptx::Function &source) {
  auto first = llvm::find_if(
      source.body, [](const ptx::Instruction &instruction) { return instruction.line.line != 0; });
  ptx::SourceLine start = first == source.body.end() ? ptx::SourceLine{} : first->line;
  if (!unit)
    unit = builder.createCompileUnit(llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C_plus_plus),
                                     file(start.file), "ptx2hsaco", /*isOptimized=*/true, "", 0, "",
                                     llvm::DICompileUnit::LineTablesOnly);
  function.setSubprogram(builder.createFunction(
      unit, source.name, "", file(start.file), start.line,
      builder.createSubroutineType(builder.getOrCreateTypeArray({})), start.line,
      llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
}

llvm::DebugLoc LineTables::locate(llvm::Function &function, ptx::SourceLine line) {
  llvm::DIScope *scope = function.getSubprogram();
  if (line.line != 0 && file(line.file) != scope->getFile())
    scope = builder.createLexicalBlockFile(scope, file(line.file));
  return llvm::DILocation::get(function.getContext(), line.line, line.column, scope);
}

} // namespace backend
