#include "tests/gfxsim/isa/syntax.h"

#include "tests/gfxsim/isa/float_formats.h"
#include "tests/gfxsim/machine/error.h"
#include "tests/gfxsim/machine/memory.h"

#include <algorithm>
#include <bit>
#include <cctype>

using llvm::StringRef;

namespace gfxsim {
namespace {

using Kind = Operand::Kind;

/// Splits at the commas and blanks that are outside brackets.
std::vector<StringRef> splitWords(StringRef text) {
  std::vector<StringRef> words;
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : ' ';
    depth += static_cast<int>(letter == '(' || letter == '[');
    depth -= static_cast<int>(letter == ')' || letter == ']');
    if (depth == 0 && (letter == ',' || letter == ' ' || letter == '\t')) {
      if (at > start)
        words.push_back(text.slice(start, at));
      start = at + 1;
    }
  }
  return words;
}

bool unwrap(StringRef &word, StringRef open, StringRef close) {
  return word.ends_with(close) && word.consume_front(open) && word.consume_back(close);
}

bool parseConstant(StringRef word, Operand &operand) {
  unwrap(word, "lit(", ")"); // Marks a literal that could have been an inline constant.
  int64_t integer = 0;
  double real = 0;
  if (word.starts_with("0x") && !word.getAsInteger(0, operand.value)) {
    operand.kind = Kind::Literal;
  } else if (!word.getAsInteger(0, integer)) {
    operand.kind = Kind::Integer;
    operand.value = integer;
  } else if (word.contains('.') && std::isdigit(word.back()) != 0 && !word.getAsDouble(real)) {
    operand.kind = Kind::Float;
    // The inline 1/(2*pi) is printed with 8 digits, or 17 for a double.
    operand.value = real > 0.15 && real < 0.16 ? 0x3fc45f306dc9c882 : std::bit_cast<uint64_t>(real);
  } else {
    return false;
  }
  return true;
}

bool parseSpecialRegister(StringRef word, Operand &operand) {
  struct Special {
    StringRef name;
    Kind kind;
    uint16_t index = 0;
    uint16_t count = 0;
    uint64_t value = 0;
  };
  static constexpr Special specials[] = {
      {"vcc", Kind::Scalar, sgpr::vcc, 2},
      {"vcc_lo", Kind::Scalar, sgpr::vcc, 1},
      {"vcc_hi", Kind::Scalar, sgpr::vcc + 1, 1},
      {"exec", Kind::Scalar, sgpr::exec, 2},
      {"exec_lo", Kind::Scalar, sgpr::exec, 1},
      {"exec_hi", Kind::Scalar, sgpr::exec + 1, 1},
      {"flat_scratch", Kind::Scalar, sgpr::flatScratch, 2},
      {"flat_scratch_lo", Kind::Scalar, sgpr::flatScratch, 1},
      {"flat_scratch_hi", Kind::Scalar, sgpr::flatScratch + 1, 1},
      {"m0", Kind::Scalar, sgpr::m0, 1},
      {"src_scc", Kind::Scalar, sgpr::scc, 1},
      {"null", Kind::Absent},
      {"off", Kind::Absent},
      {"src_shared_base", Kind::Integer, 0, 0, sharedAperture},
      {"src_shared_limit", Kind::Integer, 0, 0, sharedAperture + UINT32_MAX},
      {"src_private_base", Kind::Integer, 0, 0, privateAperture},
      {"src_private_limit", Kind::Integer, 0, 0, privateAperture + UINT32_MAX},
  };
  const auto *special = std::ranges::find(specials, word, &Special::name);
  if (special == std::end(specials))
    return false;
  operand.kind = special->kind;
  operand.index = special->index;
  operand.count = special->count;
  operand.value = special->value;
  return true;
}

bool parseNumberedRegister(StringRef word, const RegisterBudget &budget, Operand &operand) {
  const StringRef whole = word;
  unsigned base = 0;
  unsigned available = 0;
  Kind kind = Kind::Vector;
  if (word.consume_front("v")) {
    available = budget.firstAccumulator;
  } else if (word.consume_front("a")) {
    base = budget.firstAccumulator;
    available = budget.vector - base;
  } else if (word.consume_front("s")) {
    kind = Kind::Scalar;
    available = budget.scalar;
  } else if (word.consume_front("ttmp")) {
    kind = Kind::Scalar;
    base = sgpr::ttmp;
    available = sgpr::m0 - sgpr::ttmp;
  } else {
    return false;
  }
  const bool highHalf = word.consume_back(".h");
  word.consume_back(".l");
  const auto [firstText, lastText] =
      unwrap(word, "[", "]") ? word.split(':') : std::pair(word, word);
  unsigned first = 0;
  unsigned last = 0;
  if (firstText.getAsInteger(10, first) || lastText.getAsInteger(10, last))
    return false;
  if (last >= available)
    fail("register {} is beyond the {} that the kernel's descriptor asks for", whole.str(),
         available);
  operand.kind = kind;
  operand.index = base + first;
  operand.count = last - first + 1;
  operand.highHalf = highHalf;
  return true;
}

std::optional<Operand> parseOperand(StringRef word, const RegisterBudget &budget) {
  Operand operand;
  if (parseConstant(word, operand))
    return operand;
  operand.signExtend = unwrap(word, "sext(", ")");
  operand.negate = word.consume_front("-") || unwrap(word, "neg(", ")");
  operand.absolute = unwrap(word, "|", "|");
  if (parseNumberedRegister(word, budget, operand) || parseSpecialRegister(word, operand) ||
      parseConstant(word, operand))
    return operand;
  return std::nullopt;
}

} // namespace

uint64_t Operand::constantAs(Type type) const {
  if (kind == Kind::Literal && value <= UINT32_MAX) {
    // A literal has 32 bits: the upper half of a double, the lower half of an integer.
    if (type == Type::F64)
      return value << 32;
    return type == Type::I64 ? static_cast<uint64_t>(static_cast<int32_t>(value)) : value;
  }
  if (kind != Kind::Float || bitsOf(type) == 64)
    return value;
  const auto real = std::bit_cast<double>(value);
  if (type == Type::F16 || type == Type::F16Pair)
    return encodeHalf(real);
  const auto single = std::bit_cast<uint32_t>(static_cast<float>(real));
  return type == Type::Bf16 || type == Type::Bf16Pair ? single >> 16 : single;
}

Syntax::Syntax(StringRef text, uint32_t encoding, const RegisterBudget &budget)
    : immediate(static_cast<uint16_t>(encoding)) {
  const std::vector<StringRef> words = splitWords(text);
  StringRef name = words.front();
  for (const StringRef suffix : {"_dpp", "_sdwa", "_e32", "_e64"})
    hasShortEncoding |= name.consume_back(suffix);
  mnemonic = name;
  for (const StringRef word : std::span(words).subspan(1)) {
    if (StringRef list = word; unwrap(list, "[", "]")) { // an image's scattered address registers
      for (const StringRef element : splitWords(list))
        operands.push_back(parseOperand(element, budget).value_or(Operand()));
      continue;
    }
    if (const std::optional<Operand> parsed = parseOperand(word, budget)) {
      operands.push_back(*parsed);
      continue;
    }
    const StringRef key = word.take_until([](char c) { return c == ':' || c == '('; });
    StringRef value = word.drop_front(key.size());
    if (!value.consume_front(":"))
      unwrap(value, "(", ")");
    modifiers.push_back({key.str(), value.str()});
  }
}

const Operand &Syntax::operand(size_t position) const {
  if (position >= operands.size())
    fail("unknown instruction: a form with {} operands", operands.size());
  return operands[position];
}

std::optional<std::string> Syntax::take(StringRef name) {
  const auto found =
      std::ranges::find_if(modifiers, [&](const Modifier &each) { return each.name == name; });
  if (found == modifiers.end())
    return std::nullopt;
  std::string value = std::move(found->value);
  modifiers.erase(found);
  return value;
}

std::optional<int64_t> Syntax::takeNumber(StringRef name) {
  const std::optional<std::string> text = take(name);
  if (!text)
    return std::nullopt;
  return std::stoll(*text, nullptr, 0);
}

std::vector<unsigned> Syntax::takeList(StringRef name) {
  std::vector<unsigned> digits;
  for (const char letter : take(name).value_or(""))
    if (std::isdigit(letter) != 0)
      digits.push_back(letter - '0');
  return digits;
}

unsigned Syntax::takeBits(StringRef name, unsigned absent) {
  const std::vector<unsigned> list = takeList(name);
  unsigned bits = 0;
  for (size_t position = 0; position < list.size(); ++position)
    bits |= list[position] << position;
  return list.empty() ? absent : bits;
}

void Syntax::ignoreCachePolicy() {
  for (const StringRef name : {"glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "th", "scope"})
    take(name);
}

void Syntax::checkAllTaken() const {
  if (!modifiers.empty())
    fail("unknown instruction: '{}' is not simulated here", modifiers.front().name);
}

} // namespace gfxsim
