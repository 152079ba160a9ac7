#include "tests/gfxsim/host/metadata.h"

#include "tests/gfxsim/machine/error.h"

#include <llvm/BinaryFormat/MsgPackDocument.h>

namespace gfxsim {
namespace {

using llvm::msgpack::DocNode;
using NodeType = llvm::msgpack::Type;

/// Null if the key is absent.
DocNode *find(DocNode &map, const char *key, NodeType type) {
  if (!map.isMap())
    fail("the metadata is malformed where '{}' is expected", key);
  const auto entry = map.getMap().find(key);
  if (entry == map.getMap().end())
    return nullptr;
  if (entry->second.getKind() != type)
    fail("the metadata's '{}' has the wrong type", key);
  return &entry->second;
}

DocNode &require(DocNode &map, const char *key, NodeType type) {
  DocNode *node = find(map, key, type);
  if (node == nullptr)
    fail("the metadata lacks '{}'", key);
  return *node;
}

uint32_t number(DocNode &map, const char *key) {
  return require(map, key, NodeType::UInt).getUInt();
}

std::string text(DocNode &map, const char *key) {
  return require(map, key, NodeType::String).getString().str();
}

std::span<DocNode> list(DocNode &map, const char *key) {
  DocNode *node = find(map, key, NodeType::Array);
  return node == nullptr ? std::span<DocNode>()
                         : std::span(node->getArray().begin(), node->getArray().end());
}

Kernel readKernel(DocNode &map) {
  const DocNode *dynamicStack = find(map, ".uses_dynamic_stack", NodeType::Boolean);
  Kernel kernel{.name = text(map, ".name"),
                .descriptorSymbol = text(map, ".symbol"),
                .argumentBytes = number(map, ".kernarg_segment_size"),
                .maxThreads = number(map, ".max_flat_workgroup_size"),
                .vectorRegisters = number(map, ".vgpr_count"),
                .usesDynamicStack = dynamicStack != nullptr && dynamicStack->getBool()};
  for (DocNode &entry : list(map, ".args")) {
    const KernelArgument &argument = kernel.arguments.emplace_back(
        number(entry, ".offset"), number(entry, ".size"), text(entry, ".value_kind"));
    if (uint64_t{argument.offset} + argument.size > kernel.argumentBytes)
      fail("an argument of '{}' lies outside its kernarg segment", kernel.name);
  }
  return kernel;
}

} // namespace

void Metadata::read(std::string_view note) {
  llvm::msgpack::Document document;
  if (!document.readFromBlob(note, false))
    fail("the metadata is not MessagePack");
  for (DocNode &entry : list(document.getRoot(), "amdhsa.kernels"))
    kernels.push_back(readKernel(entry));
  const std::span<DocNode> formats = list(document.getRoot(), "amdhsa.printf");
  if (!formats.empty() && !printfFormats.empty())
    fail("more than one metadata note has amdhsa.printf");
  for (const DocNode &entry : formats) {
    if (!entry.isString())
      fail("an entry of amdhsa.printf is not a string");
    printfFormats.push_back(entry.getString().str());
  }
}

} // namespace gfxsim
