//===- Symbols.cpp - Replaces PTX's variables by registers ----------------===//
//
// A parameter becomes words in registers, unless its address is taken or it is
// an array of a kernel's. Then it lies in memory, and its address in the space
// of parameters is its generic one.
//
//===----------------------------------------------------------------------===//

#include "NVVMToMGPU/Symbols.h"

#include "NVVMToMGPU/Rewriter.h"
#include "mgpu/Ptx/Grammar.h"
#include "mgpu/Runtime/ABI.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"

#include <set>

namespace mgpu::ptx {

/// CUDA allows a kernel no more.
static constexpr uint64_t mostParameterBytes = 32764;

Numbers listWordBits(const Module &module, const Body &body,
                     llvm::ArrayRef<Operand> values) {
  Numbers bits;
  for (const Operand &value : values) {
    if (value.kind == Operand::Variable) {
      uint64_t bytes =
          std::min(module.variables[value.value].bytes, mostParameterBytes);
      bits.append(llvm::divideCeil(bytes, 8), bytes > 4 ? 64 : 32);
    }
    for (unsigned number : listRegisters(value))
      bits.push_back(body.registers[number].bits);
  }
  return bits;
}

namespace {
class SymbolReplacer {
public:
  SymbolReplacer(const Module &module, const Function &function)
      : module(module), function(function), plain{.body = function.body} {}

  PlainBody run();

private:
  const Variable *getParameter(const Operand &operand) const;
  const Operand *getAccessed(const Instruction &instruction) const;
  void survey(const Instruction &instruction);
  std::vector<Operand> getWords(llvm::ArrayRef<Operand> values);
  Operand getAddress(const Operand &symbol, bool isGeneric);

  void loadPart(const Operand &to, const Operand &word, unsigned shift,
                ScalarType type);
  void storePart(const Operand &from, const Operand &word, unsigned shift,
                 unsigned bits);
  void accessWords(const Instruction &access, const Operand &address);
  void expandCall(const Instruction &call);
  void replace(Operand &operand, Instruction &instruction, bool isAccessed);
  Operand widenLocal(const Operand &address);
  Operand widenParameter(Operand address);
  void expand(Instruction instruction);
  void refuse(const Instruction &instruction, const llvm::Twine &flaw) {
    rewriter.keep(instruction).flaw = flaw.str();
  }

  const Module &module;
  const Function &function;
  PlainBody plain;
  Rewriter rewriter{plain.body};
  std::set<uint64_t> inMemory;
  /// The parameters whose addresses are taken in 32 bits.
  llvm::SetVector<uint64_t> shortened;
  std::map<uint64_t, std::vector<Operand>> words;
  std::map<std::tuple<Operand::Kind, uint64_t, bool>, Operand> addresses;
};
} // namespace

const Variable *SymbolReplacer::getParameter(const Operand &operand) const {
  return operand.kind == Operand::Variable &&
                 module.variables[operand.value].space == Space::Param
             ? &module.variables[operand.value]
             : nullptr;
}

static bool usesSpace(const Opcode &opcode, Space space) {
  return llvm::is_contained(opcode.getSpaces(), space);
}

/// Returns the address of a load or a store that names a parameter, or null.
const Operand *
SymbolReplacer::getAccessed(const Instruction &instruction) const {
  if (!instruction.opcode.is(Op::Ld, Op::St) ||
      !usesSpace(instruction.opcode, Space::Param) ||
      instruction.operands.size() != 2)
    return nullptr;
  const Operand &address = instruction.operands[instruction.opcode.is(Op::Ld)];
  return address.kind == Operand::Address && address.parts.size() == 1 &&
                 getParameter(address.parts[0])
             ? &address
             : nullptr;
}

void SymbolReplacer::survey(const Instruction &instruction) {
  if (instruction.opcode.is(Op::Call) || getAccessed(instruction))
    return;
  for (const Operand &operand : instruction.operands) {
    const Operand &base = operand.parts.empty() ? operand : operand.parts[0];
    if (getParameter(base))
      inMemory.insert(base.value);
  }
}

std::vector<Operand> SymbolReplacer::getWords(llvm::ArrayRef<Operand> values) {
  std::vector<Operand> all;
  for (const Operand &value : values) {
    if (value.kind != Operand::Variable) {
      llvm::append_range(all, value.kind == Operand::Vector
                                  ? getWords(value.parts)
                                  : std::vector{value});
      continue;
    }
    auto [entry, isNew] = words.try_emplace(value.value);
    if (isNew) {
      // Padding is never set.
      for (unsigned bits : listWordBits(module, plain.body, value)) {
        entry->second.push_back(rewriter.addRegister(bits));
        plain.zeros.push_back(entry->second.back().value);
      }
    }
    llvm::append_range(all, entry->second);
  }
  return all;
}

Operand SymbolReplacer::getAddress(const Operand &symbol, bool isGeneric) {
  isGeneric &= symbol.kind == Operand::Variable &&
               module.variables[symbol.value].space == Space::Shared;
  auto [entry, isNew] = addresses.try_emplace(
      {symbol.kind, symbol.value, isGeneric}, Operand{Operand::Sink});
  if (isNew) {
    entry->second = rewriter.addRegister(64);
    plain.addresses.emplace_back(entry->second.value, symbol, isGeneric);
  }
  return entry->second;
}

void SymbolReplacer::loadPart(const Operand &to, const Operand &word,
                              unsigned shift, ScalarType type) {
  if (to.kind == Operand::Sink)
    return;
  Operand value = word;
  unsigned bits = std::max(rewriter.getBits(to), 16U);
  if (shift > 0 || bits > type.bits)
    value = rewriter.compute(
        type.kind == ScalarType::Signed ? "shr.s64" : "shr.u64", 64,
        {rewriter.compute("shl.b64", 64,
                          {word, makeInteger(64 - shift - type.bits)}),
         makeInteger(64 - type.bits)});
  rewriter.add("mov.b" + llvm::Twine(bits), {to, value});
}

void SymbolReplacer::storePart(const Operand &from, const Operand &word,
                               unsigned shift, unsigned bits) {
  if (bits == rewriter.getBits(word)) {
    rewriter.add("mov.b" + llvm::Twine(bits), {word, from});
    return;
  }
  auto compute = [&](const char *opcode, const Operand &left, uint64_t right) {
    return rewriter.compute(opcode, 64, {left, makeInteger(right)});
  };
  auto mask = llvm::maskTrailingOnes<uint64_t>(bits);
  Operand part =
      compute("and.b64", rewriter.compute("mov.b32", 32, {from}), mask);
  rewriter.add("or.b64", {word, compute("shl.b64", part, shift),
                          compute("and.b64", word, ~(mask << shift))});
}

void SymbolReplacer::accessWords(const Instruction &access,
                                 const Operand &address) {
  const Opcode &opcode = access.opcode;
  bool loads = opcode.is(Op::Ld);
  ScalarType type = opcode.getType().value_or(ScalarType{ScalarType::Bits, 8});
  uint64_t bytes = opcode.getVectorLength() * type.bits / 8;
  type.bits = std::min(type.bits, 64U);
  std::vector<Operand> parts = getWords(access.operands[loads ? 0 : 1]);
  uint64_t size = getParameter(address.parts[0])->bytes;
  if (matchForms(opcode, access.getSources().size()).archs.none() ||
      parts.size() * type.bits != 8 * bytes)
    return refuse(access, "its modifiers or its operands do not fit");
  if (address.value > size || bytes > size - address.value ||
      size > mostParameterBytes)
    return refuse(access, "it reaches outside its parameter");
  if (address.value % (type.bits / 8) != 0)
    return refuse(access, "its offset is misaligned");
  getWords(address.parts[0]);
  for (auto [i, part] : llvm::enumerate(parts)) {
    uint64_t bit = (8 * address.value) + (i * type.bits);
    const Operand &word = words[address.parts[0].value][bit / 64];
    if (loads)
      loadPart(part, word, bit % 64, type);
    else
      storePart(part, word, bit % 64, type.bits);
  }
}

void SymbolReplacer::expandCall(const Instruction &call) {
  const Operand &callee = call.operands[1];
  std::vector<Operand> results = getWords(call.operands[0]);
  std::vector<Operand> arguments = getWords(call.operands[2]);
  auto measure = [&](const std::vector<Operand> &operands) {
    Numbers bits;
    for (const Operand &operand : operands)
      bits.push_back(rewriter.getBits(operand) ? rewriter.getBits(operand)
                                               : 32);
    return bits;
  };
  Numbers given = measure(results), taken = measure(arguments);
  Operand target = callee;
  if (callee.kind == Operand::Function) {
    const Function &called = module.functions[callee.value];
    given = listWordBits(module, called.body, called.results);
    taken = listWordBits(module, called.body, called.parameters);
    if (called.isKernel)
      return refuse(call, "it calls a kernel");
  } else if (callee.kind != Operand::Register) {
    return refuse(call, "its callee is no function");
  }
  if (given.size() != results.size() || taken.size() != arguments.size())
    return refuse(call, "its operands do not fit its callee's parameters");
  auto getMove = [](unsigned bits) {
    return bits == 1 ? "mov.pred"
                     : "mov.b" + std::to_string(std::max(bits, 16U));
  };
  Operand in{Operand::Vector}, out{Operand::Vector};
  for (auto [argument, bits] : llvm::zip(arguments, taken))
    in.parts.push_back(rewriter.compute(getMove(bits), bits, {argument}));
  for (unsigned bits : given)
    out.parts.push_back(rewriter.addRegister(bits));
  rewriter.add(call.opcode.getText(), {out, target, in});
  for (auto [result, word, bits] : llvm::zip(results, out.parts, given))
    rewriter.add(getMove(bits), {result, word});
}

/// Where the 32-bit addresses of a parameter start.
static uint64_t getShortAddress(size_t index) { return (index + 1) << 16; }

void SymbolReplacer::replace(Operand &operand, Instruction &instruction,
                             bool isAccessed) {
  for (Operand &part : operand.parts)
    replace(part, instruction, operand.kind == Operand::Address);
  if (operand.kind != Operand::Variable && operand.kind != Operand::Function)
    return;
  const Opcode &opcode = instruction.opcode;
  if (operand.kind == Operand::Variable) {
    const Variable &variable = module.variables[operand.value];
    std::optional<ScalarType> type = opcode.getType();
    bool isShort = !isAccessed && type && type->bits < 64;
    auto names = [&](const Operand &own) {
      return getParameter(own) && own.value == operand.value;
    };
    if (variable.isOpaque)
      instruction.flaw = "it names a texture, a sampler or a surface";
    else if (variable.space == Space::Param &&
             llvm::none_of(function.parameters, names))
      instruction.flaw = "it takes the address of a result or an argument";
    else if (isShort && (variable.space == Space::Global ||
                         variable.space == Space::Const))
      instruction.flaw = "it takes a global or constant address in 32 bits";
    if (!instruction.flaw.empty())
      return;
    if (isShort && variable.space == Space::Param && function.isKernel) {
      auto *found = llvm::find(shortened, operand.value);
      operand = makeInteger(getShortAddress(found - shortened.begin()));
      return;
    }
  }
  operand = getAddress(operand, isAccessed && opcode.getSpaces().empty());
}

/// The low half of a local address says all but its space.
Operand SymbolReplacer::widenLocal(const Operand &address) {
  return rewriter.compute("or.b64", 64,
                          {address, makeInteger(mgpuiLocalWindow)});
}

Operand SymbolReplacer::widenParameter(Operand address) {
  Operand given = address;
  for (auto [index, variable] : llvm::enumerate(shortened)) {
    Operand offset = rewriter.compute(
        "sub.u64", 64, {given, makeInteger(getShortAddress(index))});
    Operand generic = rewriter.compute(
        "add.u64", 64,
        {getAddress({Operand::Variable, variable}, true), offset});
    Operand isInside = rewriter.compute(
        "setp.lt.u64", 1, {offset, makeInteger(getShortAddress(0))});
    address = rewriter.compute("selp.b64", 64, {generic, address, isInside});
  }
  return address;
}

static Opcode dropSpace(const Opcode &opcode) {
  std::string text(getName(opcode.getOp()));
  for (const std::string &modifier : opcode.getModifiers())
    if (!modifier.starts_with("param"))
      text += "." + modifier;
  return Opcode(text);
}

void SymbolReplacer::expand(Instruction instruction) {
  const Operand *accessed = getAccessed(instruction);
  if (!instruction.flaw.empty()) {
    rewriter.keep(instruction);
    return;
  }
  if (instruction.opcode.is(Op::Call))
    return expandCall(instruction);
  if (accessed && !inMemory.contains(accessed->parts[0].value))
    return accessWords(instruction, *accessed);

  Opcode &opcode = instruction.opcode;
  bool isParameter = usesSpace(opcode, Space::Param);
  bool isLocal = usesSpace(opcode, Space::Local);
  if (isParameter && opcode.is(Op::St) && function.isKernel)
    return refuse(instruction, "it writes a parameter of a kernel");
  for (auto [index, operand] : llvm::enumerate(instruction.operands)) {
    replace(operand, instruction, /*isAccessed=*/false);
    bool isCast = opcode.is(Op::Cvta) && !opcode.has("to") && index == 1;
    if (!isCast && operand.kind != Operand::Address)
      continue;
    Operand &address = isCast ? operand : operand.parts[0];
    if (isParameter && !accessed)
      address = widenParameter(address);
    else if (isLocal && (isCast || rewriter.getBits(address) == 32))
      address = widenLocal(address);
  }
  if (isParameter && opcode.is(Op::Cvta) && opcode.has("u64"))
    opcode = Opcode("mov.u64");
  else if (isParameter && opcode.is(Op::Ld, Op::St, Op::Prefetch))
    opcode = dropSpace(opcode);
  rewriter.keep(instruction);
}

PlainBody SymbolReplacer::run() {
  for (const Instruction &instruction : plain.body.instructions) {
    survey(instruction);
    std::optional<ScalarType> type = instruction.opcode.getType();
    if (!instruction.opcode.is(Op::Mov) || !type || type->bits == 64 ||
        instruction.operands.empty() || !function.isKernel)
      continue;
    const Operand &source = instruction.operands.back();
    const Operand &base = source.parts.empty() ? source : source.parts[0];
    if (getParameter(base))
      shortened.insert(base.value);
  }
  for (const Operand &parameter : function.parameters) {
    const Variable *variable = getParameter(parameter);
    if (function.isKernel && (variable->isArray || variable->bytes > 8))
      inMemory.insert(parameter.value);
    bool liesInMemory = variable && inMemory.contains(parameter.value);
    std::vector<Operand> own;
    if (!liesInMemory || !function.isKernel)
      own = getWords(parameter);
    plain.parameters.push_back(listRegisters(own));
    for (auto [index, word] : llvm::enumerate(own))
      if (liesInMemory)
        rewriter.add("st.local.b" + llvm::Twine(rewriter.getBits(word)),
                     {{.kind = Operand::Address,
                       .value = 8 * index,
                       .parts = {getAddress(parameter, true)}},
                      word});
  }
  plain.results = listRegisters(getWords(function.results));
  rewriter.run([&](const Instruction &instruction) { expand(instruction); });
  expandCarries(plain.body, rewriter.addRegister(32).value);
  return std::move(plain);
}

PlainBody replaceSymbols(const Module &module, const Function &function) {
  return SymbolReplacer(module, function).run();
}

} // namespace mgpu::ptx
