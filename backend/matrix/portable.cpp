// The sums stay where PTX has them. A lane fetches its whole row and its two whole columns, and
// computes two dot products with k ascending, as NVIDIA does for f64.
#include "backend/matrix/portable.h"

#include "backend/matrix/conversions.h"

#include <fmt/format.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <map>
#include <set>
#include <utility>
#include <vector>

namespace backend::matrix {

using llvm::CallInst;
using llvm::Value;
using ptx::Mod;
using ptx::Type;
namespace Intrinsic = llvm::Intrinsic;

namespace {

constexpr Layout rowLayout = {{Any, Any, G0, G1, G2, W}};
constexpr Layout columnLayout = {{G1, G2, Any, Any, Any, W}};

/// Beyond this many products, LLVM takes seconds over a kernel.
constexpr size_t inlineLimit = 192;

/// The narrowest type that holds `type` and that a processor can multiply.
Type transportType(Type type) {
  switch (type) {
  case Type::E4M3:
  case Type::E5M2: return Type::F16;
  case Type::S4:
  case Type::U4: return Type::S8;
  default: return type;
  }
}

/// Whether it only passes on a value, or a result of one of `products`.
bool isGlue(const llvm::Instruction &instruction,
            const llvm::DenseMap<Value *, unsigned> &products) {
  return llvm::isa<llvm::BitCastInst>(instruction) ||
         (llvm::isa<llvm::ExtractElementInst>(instruction) &&
          products.contains(instruction.getOperand(0)));
}

/// The products of one basic block, in the order in which to compute them. Among neighbours, all
/// those of one step along k come before the next, which needs the fewest factors at a time.
llvm::SmallVector<std::pair<CallInst *, bool>> schedule(llvm::ArrayRef<CallInst *> products) {
  llvm::SmallVector<std::pair<CallInst *, bool>> order; // and whether it starts a run of neighbours
  while (!products.empty()) {
    llvm::DenseMap<Value *, unsigned> steps;
    std::multimap<unsigned, CallInst *> run;
    for (llvm::Instruction *next = products[0];
         !products.empty() && (next == products[0] || isGlue(*next, steps));
         next = next->getNextNode()) {
      if (next != products[0])
        continue;
      unsigned step = 0;
      for (Value *operand : operandsOf(*products[0]))
        if (std::optional<Result> result = asResult(operand, productName))
          step = std::max(step, steps.lookup(result->operation));
      steps[next] = step + 1;
      run.emplace(step, products.consume_front());
    }
    for (auto [index, entry] : llvm::enumerate(run))
      order.emplace_back(entry.second, index == 0);
  }
  return order;
}

class BlockMultiplier {
public:
  BlockMultiplier(const Job &job, llvm::BasicBlock &block)
      : target(job.target), ir(&block), budget(job.maxThreads() > 512 ? 48 : 112) {}

  void run(llvm::ArrayRef<CallInst *> products) {
    auto order = schedule(products);
    std::map<std::tuple<Value *, Type, bool>, unsigned> numbers;
    for (CallInst *product : llvm::make_first_range(order)) {
      Form form = Form::fromCode(codeOf(*product));
      Values operands = operandsOf(*product);
      for (unsigned k = 0; k < form.depth; ++k)
        for (auto key : {std::tuple(operands[k], form.a, false),
                         std::tuple(operands[form.depth + k], form.b, true)})
          uses.push_back(numbers.try_emplace(key, numbers.size()).first->second);
    }
    factors.resize(numbers.size());
    for (size_t use = uses.size(); use-- > 0;)
      factors[uses[use]].laterUses.push_back(use);

    llvm::Instruction *last = nullptr;
    for (auto [product, startsRun] : order) {
      if (!startsRun)
        product->moveAfter(last);
      Values sums = multiply(*product);
      last = product->getPrevNode();
      replaceResults(*product, sums);
    }
  }

private:
  using Vectors = llvm::SmallVector<Values, 2>; // a row, or two columns

  struct Factor {
    llvm::SmallVector<size_t> laterUses; // the next one last
    Vectors vectors;                     // while it is in registers
    bool wasFetched = false;
  };

  Values multiply(CallInst &product) {
    ir.SetInsertPoint(&product);
    Form form = Form::fromCode(codeOf(product));
    Values operands = operandsOf(product);
    Values addends = asIntegers(ir, ValueRange(operands).take_back(form.sumWords()));
    Encoding encoding = {.isWidened = form.sum == Type::F16};
    Values sums = form.saturates() ? Values(2, ir.getInt32(0)) : recode(ir, addends, {}, encoding);
    for (unsigned k = 0; k < form.depth; ++k) {
      Values rows = nextFactor(operands[k], form.a, rowLayout)[0];
      for (auto [sum, columns] :
           llvm::zip_equal(sums, nextFactor(operands[form.depth + k], form.b, columnLayout)))
        sum = dot(form, rows, columns, sum);
    }
    sums = form.saturates() ? addSaturating(ir, sums, addends) : recode(ir, sums, encoding, {});
    // LLVM would sink the arithmetic to its readers, and keep all the factors until then.
    auto isReadLater = [&](const llvm::User *result) {
      return !allUses(*result, [&](const llvm::Use &use) {
        return siteOf(use)->getParent() == product.getParent();
      });
    };
    if (llvm::any_of(product.users(), isReadLater))
      for (Value *&sum : sums)
        llvm::cast<CallInst>(sum = distinctCopy(sum))->setConvergent();
    return sums;
  }

  /// gfx90a's dot product flushes f16 subnormals.
  bool hasHalfDot() const {
    return target.has("dot10-insts") && target.matrixUnit != MatrixUnit::MfmaCdna2;
  }

  Type arithmeticType(Type type) const {
    type = transportType(type);
    bool widens = type == Type::TF32 || type == Type::BF16 || (type == Type::F16 && !hasHalfDot());
    return widens ? Type::F32 : type;
  }

  Vectors fetch(Value *block, Type type, const Layout &layout) {
    Vectors vectors(layout == rowLayout ? 1 : 2);
    Type transport = transportType(type);
    for (Value *word : convertFactors(ir, block, type, transport)) {
      Values words =
          convertFactors(ir, emitSpread(ir, {layout, {}}, word), transport, arithmeticType(type));
      size_t share = words.size() / vectors.size();
      for (auto [index, vector] : llvm::enumerate(vectors))
        llvm::append_range(vector, ValueRange(words).slice(index * share, share));
    }
    return vectors;
  }

  /// A fetched block fills four or eight times the registers. When they run out, the one that is
  /// needed last gives way.
  Vectors nextFactor(Value *block, Type type, const Layout &layout) {
    Factor &factor = factors[uses[usesDone]];
    if (kept.erase(usesDone++) == 0) {
      block = asInteger(ir, block);
      factor.vectors =
          fetch(std::exchange(factor.wasFetched, true) ? distinctCopy(block) : block, type, layout);
      held += registersOf(factor.vectors);
    }
    for (; held > budget && !kept.empty(); kept.erase(std::prev(kept.end())))
      held -= registersOf(factors[uses[*kept.rbegin()]].vectors);
    factor.laterUses.pop_back();
    if (factor.laterUses.empty())
      held -= registersOf(factor.vectors);
    else
      kept.insert(factor.laterUses.back());
    return factor.vectors;
  }

  static unsigned registersOf(const Vectors &vectors) {
    return vectors.size() * vectors[0].size() * vectors[0][0]->getType()->getIntegerBitWidth() / 32;
  }

  /// A copy that LLVM cannot see through, and so cannot merge with another.
  Value *distinctCopy(Value *word) {
    auto *type =
        llvm::FunctionType::get(word->getType(), {word->getType(), ir.getInt32Ty()}, false);
    CallInst *copy = ir.CreateCall(llvm::InlineAsm::get(type, "", "=v,0,i", false),
                                   {word, ir.getInt32(++copies)});
    copy->setDoesNotAccessMemory();
    copy->setDoesNotThrow();
    copy->addFnAttr(llvm::Attribute::WillReturn);
    return copy;
  }

  Value *dot(Form form, Values row, Values column, Value *sum) {
    Type type = arithmeticType(form.a);
    if (type == Type::U8 && form.b == Type::S8)
      makeSigned(ir, row, column);
    else if (type == Type::S8 && form.b == Type::U8)
      makeSigned(ir, column, row);
    if (type == Type::U8)
      type = form.b;
    for (auto [a, b] : llvm::zip_equal(row, column))
      sum = asInteger(ir, multiplyAddWords(type, form.variant, a, b, sum));
    return sum;
  }

  Value *multiplyAddWords(Type type, Mod variant, Value *a, Value *b, Value *sum) {
    switch (type) {
    case Type::B1:
      return ir.CreateAdd(ir.CreateUnaryIntrinsic(Intrinsic::ctpop, variant == Mod::And
                                                                        ? ir.CreateAnd(a, b)
                                                                        : ir.CreateXor(a, b)),
                          sum);
    case Type::S8:
    case Type::U8: return dotOfBytes(a, b, sum, type == Type::S8);
    case Type::F16: {
      auto *halves = llvm::FixedVectorType::get(ir.getHalfTy(), 2);
      return ir.CreateIntrinsic(Intrinsic::amdgcn_fdot2, {},
                                {ir.CreateBitCast(a, halves), ir.CreateBitCast(b, halves),
                                 ir.CreateBitCast(sum, ir.getFloatTy()), ir.getFalse()});
    }
    default: {
      Values operands = {a, b, sum};
      for (Value *&operand : operands)
        operand = ir.CreateBitCast(operand, type == Type::F64 ? ir.getDoubleTy() : ir.getFloatTy());
      return ir.CreateIntrinsic(Intrinsic::fma, operands[0]->getType(), operands);
    }
    }
  }

  Value *dotOfBytes(Value *a, Value *b, Value *sum, bool isSigned) {
    if (isSigned ? target.has("dot1-insts") || target.has("dot8-insts") : target.has("dot7-insts"))
      return ir.CreateIntrinsic(isSigned ? Intrinsic::amdgcn_sdot4 : Intrinsic::amdgcn_udot4, {},
                                {a, b, sum, ir.getFalse()});
    auto widen = [&](Value *byte) { return ir.CreateIntCast(byte, ir.getInt32Ty(), isSigned); };
    Values left = splitWords(ir, a, ir.getInt8Ty()), right = splitWords(ir, b, ir.getInt8Ty());
    for (auto [x, y] : llvm::zip_equal(left, right)) {
      Value *wide = widen(x);
      sum = ir.CreateAdd(ir.CreateMul(wide, widen(y)), sum);
    }
    return sum;
  }

  const Target &target;
  llvm::IRBuilder<> ir;
  unsigned budget, held = 0; // registers
  unsigned copies = 0;
  std::vector<Factor> factors;
  std::vector<unsigned> uses; // of factors, in order
  size_t usesDone = 0;
  std::set<size_t> kept; // the next use of each factor that is in registers
};

/// Whether `second` is the other half of the same `mma` as `first`.
bool completes(const CallInst &first, const CallInst &second) {
  unsigned depth = Form::fromCode(codeOf(first)).depth;
  const llvm::Instruction *next = first.getNextNode();
  while (llvm::isa<llvm::ExtractElementInst>(next) && next->getOperand(0) == &first)
    next = next->getNextNode();
  auto isResult = [&](Value *operand) { return llvm::is_contained(first.users(), operand); };
  return next == &second && codeOf(first) == codeOf(second) &&
         llvm::none_of(second.args(), isResult) &&
         ValueRange(operandsOf(first)).slice(depth, depth) ==
             ValueRange(operandsOf(second)).slice(depth, depth);
}

/// Takes the columns, and then the rows and the sums of each of `count` products.
llvm::Function *productFunction(const Job &job, Form form, unsigned count, llvm::Type *word) {
  std::string name = fmt::format("matrix.product.{:x}.{}", form.code(), count);
  if (llvm::Function *known = job.module.getFunction(name))
    return known;
  unsigned each = form.depth + form.sumWords();
  auto *result = llvm::FixedVectorType::get(word, count * form.sumWords());
  llvm::SmallVector<llvm::Type *> parameters(form.depth + count * each, word);
  auto *function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                          llvm::Function::InternalLinkage, name, job.module);
  function->setDoesNotAccessMemory();
  for (auto kind :
       {llvm::Attribute::NoInline, llvm::Attribute::Convergent, llvm::Attribute::NoRecurse,
        llvm::Attribute::NoUnwind, llvm::Attribute::WillReturn})
    function->addFnAttr(kind);

  llvm::IRBuilder<> ir(llvm::BasicBlock::Create(word->getContext(), "", function));
  Values arguments(llvm::make_pointer_range(function->args())), sums;
  for (unsigned index = 0; index < count; ++index) {
    ValueRange own = ValueRange(arguments).slice(form.depth + index * each, each);
    sums.append(emitProduct(ir, form, own.take_front(form.depth),
                            ValueRange(arguments).take_front(form.depth),
                            own.drop_front(form.depth)));
  }
  ir.CreateRet(joinWords(ir, sums, result));
  return function;
}

void outline(const Job &job, llvm::ArrayRef<CallInst *> products) {
  Form form = Form::fromCode(codeOf(*products[0]));
  llvm::Type *word = products[0]->getType()->getScalarType();
  Values arguments(ValueRange(operandsOf(*products[0])).slice(form.depth, form.depth));
  for (CallInst *product : products) {
    Values operands = operandsOf(*product);
    llvm::append_range(arguments, ValueRange(operands).take_front(form.depth));
    llvm::append_range(arguments, ValueRange(operands).take_back(form.sumWords()));
  }
  llvm::IRBuilder<> ir(products[0]);
  Value *call =
      ir.CreateCall(productFunction(job, form, products.size(), word), asIntegers(ir, arguments));
  Values sums = splitWords(ir, call, word);
  for (auto [index, product] : llvm::enumerate(products))
    replaceResults(*product, ValueRange(sums).slice(index * form.sumWords(), form.sumWords()));
}

} // namespace

void multiplyPortably(Job &job, llvm::Function &function) {
  llvm::SmallVector<CallInst *> products = operationsIn(function, productName);
  for (llvm::ArrayRef<CallInst *> rest = products; !rest.empty();) {
    llvm::BasicBlock *block = rest[0]->getParent();
    auto own = rest.take_while([&](CallInst *product) { return product->getParent() == block; });
    rest = rest.drop_front(own.size());
    BlockMultiplier(job, *block).run(own);
  }
}

void outlineProducts(Job &job, llvm::Function &function) {
  llvm::SmallVector<CallInst *> products = operationsIn(function, productName);
  if (products.size() <= inlineLimit)
    return;
  for (llvm::ArrayRef<CallInst *> rest = products; !rest.empty();) {
    size_t count = rest.size() > 1 && completes(*rest[0], *rest[1]) ? 2 : 1;
    outline(job, rest.take_front(count));
    rest = rest.drop_front(count);
  }
}

} // namespace backend::matrix
