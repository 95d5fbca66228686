//===- InlineAsm.cpp - Binds the operands of inline PTX -------------------===//

#include "NVVMToMGPU/Registers.h"
#include "NVVMToMGPU/Rewriter.h"
#include "NVVMToMGPU/Stages.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Error.h"

using namespace mlir;
using namespace mgpu;

namespace {
/// The operands `$0`, `$1`, ... of one piece of assembly. Outputs come first.
class Assembly {
public:
  /// A register has `bits`, or the size of its type if they are zero.
  llvm::Error addOutput(Type type, unsigned bits, Value initial = nullptr);
  llvm::Error addInput(Value value, unsigned bits, bool mayBeImmediate);
  llvm::Error addTiedInput(Value value, size_t output);

  /// Returns the words of the outputs. It builds nothing if it fails.
  llvm::Expected<Words> emit(WordBuilder &builder, StringRef text,
                             Carries &carries);

private:
  struct Binding {
    SmallVector<unsigned, 2> registers;
    /// None for an input.
    WordTypes output = {};
  };

  llvm::Error addRegisters(Type type, unsigned bits);
  llvm::Error initialize(size_t binding, Value value);
  void bind(Binding binding, std::string spelling);

  std::vector<Binding> bindings;
  SmallVector<std::pair<size_t, Value>> initials;
  static constexpr unsigned carryRegister = 0;
  ptx::Surroundings surroundings{.registers = {{ptx::ScalarType::Bits, 32}}};
};
} // namespace

static llvm::Error refuseType(Type type) {
  std::string name;
  llvm::raw_string_ostream(name) << type;
  return llvm::createStringError(Twine("no register holds ") + name);
}

/// `spelling` stands for the operand in the text.
void Assembly::bind(Binding binding, std::string spelling) {
  bindings.push_back(std::move(binding));
  surroundings.operands.push_back(std::move(spelling));
}

llvm::Error Assembly::addRegisters(Type type, unsigned bits) {
  std::optional<WordTypes> words = getWordTypes(type);
  if (!words || getFieldTypes(type) != WordTypes{type})
    return refuseType(type);
  if (!bits)
    bits = words->size() * words->front().getIntOrFloatBitWidth();
  if (!llvm::is_contained({1u, 8u, 16u, 32u, 64u, 128u}, bits))
    return refuseType(type);
  // A value that keeps its type needs no casts, which would hide an
  // accumulator.
  using Scalar = ptx::ScalarType;
  bool isFloat = words->size() == 1 && words->front().isFloat(bits);
  Scalar scalar{isFloat ? Scalar::Float : Scalar::Bits, std::min(bits, 64u)};
  if (bits == 1)
    scalar.kind = Scalar::Predicate;

  Binding binding;
  ptx::Operand halves{ptx::Operand::Vector};
  for (unsigned i = 0; i < bits / scalar.bits; ++i) {
    binding.registers.push_back(surroundings.registers.size());
    halves.parts.push_back({ptx::Operand::Register, binding.registers.back()});
    surroundings.registers.push_back(scalar);
  }
  std::string name = "$" + std::to_string(bindings.size());
  surroundings.names[name] = bits > 64 ? halves : halves.parts[0];
  bind(std::move(binding), name);
  return llvm::Error::success();
}

llvm::Error Assembly::initialize(size_t binding, Value value) {
  Type type = value.getType();
  if (!getWordTypes(type) || getFieldTypes(type) != WordTypes{type})
    return refuseType(type);
  initials.emplace_back(binding, value);
  return llvm::Error::success();
}

llvm::Error Assembly::addOutput(Type type, unsigned bits, Value initial) {
  if (llvm::Error error = addRegisters(type, bits))
    return error;
  bindings.back().output = *getWordTypes(type);
  return initial ? initialize(bindings.size() - 1, initial)
                 : llvm::Error::success();
}

llvm::Error Assembly::addInput(Value value, unsigned bits,
                               bool mayBeImmediate) {
  APInt number;
  if (mayBeImmediate && value.getType().isInteger() &&
      matchPattern(value, m_ConstantInt(&number)) &&
      number.getBitWidth() <= 64) {
    bool isSigned = number.getBitWidth() > 1;
    bind({}, llvm::toString(number, 10, isSigned));
    return llvm::Error::success();
  }
  if (llvm::Error error = addRegisters(value.getType(), bits))
    return error;
  return initialize(bindings.size() - 1, value);
}

llvm::Error Assembly::addTiedInput(Value value, size_t output) {
  if (output >= bindings.size() || bindings[output].output.empty())
    return llvm::createStringError("an input is tied to no output");
  bind({}, surroundings.operands[output]);
  return initialize(output, value);
}

llvm::Expected<Words> Assembly::emit(WordBuilder &builder, StringRef text,
                                     Carries &carries) {
  std::string error;
  std::optional<ptx::Body> body = ptx::parseInline(text, surroundings, error);
  if (!body)
    return llvm::createStringError(Twine(error));

  auto &instructions = body->instructions;
  auto reader = llvm::find_if(instructions, ptx::readsCarry);
  auto writer = llvm::find_if(instructions, ptx::writesCarry);
  bool setsCarry = writer != instructions.end();
  Value &carry = carries[builder.getInsertionBlock()];
  if (reader != instructions.end() && reader <= writer && !carry)
    return llvm::createStringError("its carry comes from another block");
  ptx::expandCarries(*body, carryRegister);

  Registers registers(builder, body->registers);
  registers.write(carryRegister, carry ? carry : builder.getInteger(0));
  for (auto [index, value] : initials) {
    ArrayRef<unsigned> numbers = bindings[index].registers;
    Words words;
    builder.split(value, words);
    WordTypes types(numbers.size(), registers.getType(numbers.front()));
    registers.write(numbers, builder.repack(words, types));
  }
  ptx::Numbers outputs = {carryRegister};
  for (const Binding &binding : bindings)
    if (!binding.output.empty())
      outputs.append(binding.registers);
  emitBody(std::move(*body), registers, outputs);
  if (setsCarry)
    carry = registers.read(carryRegister);

  Words results;
  for (const Binding &binding : bindings)
    if (!binding.output.empty())
      results.append(
          builder.repack(registers.read(binding.registers), binding.output));
  return results;
}

/// Returns zero for an immediate.
static std::optional<unsigned> getConstraintBits(StringRef letter) {
  return StringSwitch<std::optional<unsigned>>(letter)
      .Cases({"n", "i"}, 0)
      .Case("b", 1)
      .Cases({"c", "h"}, 16)
      .Cases({"r", "f"}, 32)
      .Cases({"l", "d", "N"}, 64)
      .Case("q", 128)
      .Default(std::nullopt);
}

static llvm::Error bindConstraints(LLVM::InlineAsmOp op, Assembly &assembly) {
  WordTypes results;
  if (op.getRes())
    results = getFieldTypes(op.getRes().getType());
  ArrayRef<Type> outputs = results;
  ValueRange inputs = op.getOperands();
  auto mismatch = [] {
    return llvm::createStringError(
        "its constraints do not match its operands and results");
  };
  for (StringRef constraint : llvm::split(op.getConstraints(), ',')) {
    StringRef letter = constraint.trim();
    if (letter.empty() || letter.starts_with("~"))
      continue;
    bool isRead = !letter.consume_front("=");
    bool isWritten = !isRead || letter.consume_front("+");
    letter.consume_front("&");
    if ((isRead && inputs.empty()) || (isWritten && outputs.empty()) ||
        (!isWritten && !outputs.empty()))
      return mismatch();
    Value input = isRead ? inputs.front() : nullptr;
    inputs = inputs.drop_front(isRead);

    std::optional<unsigned> bits = getConstraintBits(letter);
    size_t tied = 0;
    if (!bits && (isWritten || letter.getAsInteger(10, tied)))
      return llvm::createStringError("it has the constraint `" + constraint +
                                     "`");
    if (llvm::Error error =
            isWritten
                ? assembly.addOutput(outputs.consume_front(), *bits, input)
            : bits ? assembly.addInput(input, *bits, *bits == 0)
                   : assembly.addTiedInput(input, tied))
      return error;
  }
  if (!inputs.empty() || !outputs.empty())
    return mismatch();
  return llvm::Error::success();
}

void mgpu::lowerInlineAsm(LLVM::InlineAsmOp op, Carries &carries) {
  WordBuilder builder(op);
  Assembly assembly;
  StringRef text = op.getAsmString();
  if (llvm::Error error = bindConstraints(op, assembly))
    return builder.refuse(op, text, toString(std::move(error)));
  llvm::Expected<Words> words = assembly.emit(builder, text, carries);
  if (!words)
    return builder.refuse(op, text, toString(words.takeError()));
  builder.replace(op, *words);
}

/// Rewrites `{$rw0}`, `{$w0}`, `{$r0}` and `%0` as operands of LLVM's, which
/// come in that order and end with the predicate.
static std::string numberOperands(NVVM::InlinePtxOp op) {
  size_t firstResult = op.getReadWriteArgs().size();
  size_t firstInput = firstResult + op.getNumResults();
  std::string result;
  if (op.getPredicate())
    result =
        "@$" + std::to_string(firstInput + op.getReadOnlyArgs().size()) + " ";
  for (StringRef text = op.getPtxCode(); !text.empty();) {
    StringRef rest = text;
    std::optional<size_t> first;
    if (rest.consume_front("{$rw"))
      first = 0;
    else if (rest.consume_front("{$w"))
      first = firstResult;
    else if (rest.consume_front("{$r"))
      first = firstInput;
    unsigned number = 0;
    if (first && !rest.consumeInteger(10, number) && rest.consume_front("}")) {
      result += "${" + std::to_string(*first + number) + "}";
      text = rest;
      continue;
    }
    bool isOperand =
        text.size() > 1 && text[0] == '%' && llvm::isDigit(text[1]);
    result += isOperand ? '$' : text[0];
    text = text.drop_front();
  }
  return result;
}

static llvm::Error bindArguments(NVVM::InlinePtxOp op, Assembly &assembly) {
  for (Value value : op.getReadWriteArgs())
    if (llvm::Error error = assembly.addOutput(value.getType(), 0, value))
      return error;
  for (Type result : op.getResultTypes())
    for (Type type : getFieldTypes(result))
      if (llvm::Error error = assembly.addOutput(type, 0))
        return error;
  for (Value value : op.getReadOnlyArgs())
    if (llvm::Error error = assembly.addInput(value, 0, true))
      return error;
  return op.getPredicate() ? assembly.addInput(op.getPredicate(), 0, false)
                           : llvm::Error::success();
}

void mgpu::lowerInlinePtx(NVVM::InlinePtxOp op, Carries &carries) {
  WordBuilder builder(op);
  Assembly assembly;
  StringRef text = op.getPtxCode();
  if (llvm::Error error = bindArguments(op, assembly))
    return builder.refuse(op, text, toString(std::move(error)));
  llvm::Expected<Words> words =
      assembly.emit(builder, numberOperands(op), carries);
  if (!words)
    return builder.refuse(op, text, toString(words.takeError()));
  // The op changes these values for all that comes after it.
  ValueRange rest = *words;
  for (Value value : op.getReadWriteArgs()) {
    Value changed = builder.join(value.getType(), rest);
    value.replaceUsesWithIf(changed, [&](OpOperand &use) {
      Operation *user = op->getBlock()->findAncestorOpInBlock(*use.getOwner());
      return user && op->isBeforeInBlock(user);
    });
  }
  builder.replace(op, rest);
}
