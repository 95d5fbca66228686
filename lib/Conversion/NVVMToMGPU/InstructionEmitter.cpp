//===- InstructionEmitter.cpp - Emits one instruction of PTX --------------===//
//
// Moves and simple integer arithmetic become arith, which LLVM can see through.
// All else is left for the runtime to decode.
//
//===----------------------------------------------------------------------===//

#include "NVVMToMGPU/Registers.h"
#include "UndefinedValues.h"
#include "mgpu/Ptx/Grammar.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

#include <bit>

using namespace mlir;
using namespace mgpu;
using ptx::Operand;
using ptx::ScalarType;

namespace {
class InstructionEmitter {
public:
  InstructionEmitter(const ptx::Instruction &instruction, Registers &registers);
  void emit();
  Value emitOperand(const Operand &operand);

private:
  void addDestination(const Operand &operand, unsigned sinkBits);
  std::optional<ScalarType> findSourceType(const Operand &operand) const;
  void addSource(const Operand &operand);
  Value readScalar(const Operand &operand);
  Value readImmediate(const Operand &operand);

  /// These return nothing for an instruction that they do not know.
  Words emitMove();
  Value emitComparison();
  Value emitShift(Value value, Value distance);
  Value emitIntegerOp();
  Value emitResize();
  Value emitWideProduct();
  std::optional<Words> emitStackOp();

  Words emitCall();
  Words emitForRuntime();

  const ptx::Instruction &instruction;
  Registers &registers;
  WordBuilder &builder;
  const ptx::Opcode &opcode = instruction.opcode;
  ArrayRef<std::string> modifiers = opcode.getModifiers();
  std::optional<ScalarType> type = opcode.getType();
  /// The type of the source that is being read, where that is another.
  std::optional<ScalarType> sourceType;
  SmallVector<const Operand *> destinations;
  WordTypes results;
  Words sources;
  StringRef fault;
};
} // namespace

InstructionEmitter::InstructionEmitter(const ptx::Instruction &instruction,
                                       Registers &registers)
    : instruction(instruction), registers(registers),
      builder(registers.builder) {}

void InstructionEmitter::addDestination(const Operand &operand,
                                        unsigned sinkBits) {
  if (operand.kind == Operand::Pair) {
    addDestination(operand.parts[0], sinkBits);
    addDestination(operand.parts[1], 1);
  } else if (operand.kind == Operand::Vector) {
    for (const Operand &part : operand.parts)
      addDestination(part, sinkBits);
  } else if (operand.kind == Operand::Sink) {
    destinations.push_back(&operand);
    results.push_back(builder.getIntegerType(sinkBits));
  } else if (operand.kind == Operand::Register && !operand.isNegated) {
    destinations.push_back(&operand);
    results.push_back(registers.getType(operand.value));
  } else {
    fault = "its destination is not a register";
  }
}

Value InstructionEmitter::readImmediate(const Operand &operand) {
  std::optional<ScalarType> wanted = sourceType ? sourceType : type;
  bool isWide = wanted && wanted->bits >= 64;
  uint64_t bits = operand.value;
  if (operand.kind == Operand::Integer) {
    if (bits && type && type->kind == ScalarType::Float &&
        opcode.has(ptx::StrictFloats))
      fault = "it has an integer for a float";
    if (type && type->kind == ScalarType::Predicate && modifiers.size() == 1)
      return builder.getInteger(bits != 0, 1);
    // The runtime extends with zeros, so a negative number needs its full
    // width.
    isWide |= opcode.has("wide");
    bool fits = llvm::isUInt<32>(bits) || (llvm::isInt<32>(bits) && !isWide);
    return builder.getInteger(bits, fits ? 32 : 64);
  }
  if (wanted && wanted->bits < 32)
    fault = "it has a float for a narrower type";
  // ptxas converts a double to the instruction's type, but not a single.
  if (operand.kind == Operand::Single && isWide)
    fault = "it has a 32-bit float for a wider type";
  else if (operand.kind == Operand::Double && !isWide)
    bits = std::bit_cast<uint32_t>(
        static_cast<float>(std::bit_cast<double>(bits)));
  return builder.getInteger(bits, isWide ? 64 : 32);
}

Value InstructionEmitter::readScalar(const Operand &operand) {
  switch (operand.kind) {
  case Operand::Register:
    return registers.read(operand.value);
  case Operand::Special: {
    std::optional<ScalarType> held = ptx::Opcode(operand.name).getType();
    Type result = builder.getIntegerType(held ? held->bits : 32);
    return builder.run(operand.name, {}, result).getResult(0);
  }
  case Operand::Integer:
  case Operand::Single:
  case Operand::Double:
    return readImmediate(operand);
  case Operand::Sum: {
    Value base = readScalar(operand.parts.front());
    if (!base.getType().isInteger())
      fault = "it adds an offset to a float";
    unsigned bits = base.getType().getIntOrFloatBitWidth();
    return builder.createOrFold<arith::AddIOp>(
        builder.convert(base, bits), builder.getInteger(operand.value, bits));
  }
  default:
    fault = "one of its sources has no value";
    return builder.getInteger(0);
  }
}

std::optional<ScalarType>
InstructionEmitter::findSourceType(const Operand &operand) const {
  if (opcode.is(ptx::Op::Mov) && modifiers.size() == 1 && type &&
      !operand.parts.empty())
    return ScalarType{type->kind,
                      type->bits / static_cast<unsigned>(operand.parts.size())};
  // The last type of `slct` is only that of its selector.
  if (opcode.is(ptx::Op::Slct) && modifiers.size() > 1 && sources.size() < 2)
    return ScalarType::parse(modifiers.drop_back().back());
  return std::nullopt;
}

void InstructionEmitter::addSource(const Operand &operand) {
  ArrayRef<Operand> rest = operand.parts;
  if (operand.kind == Operand::Address) {
    const Operand &base = rest.consume_front();
    Value address = base.kind == Operand::Integer
                        ? builder.getInteger(base.value, 64)
                        : readScalar(base);
    if (operand.value) {
      unsigned bits = std::max(address.getType().getIntOrFloatBitWidth(), 32u);
      address = arith::AddIOp::create(builder, builder.convert(address, bits),
                                      builder.getInteger(operand.value, bits));
    }
    sources.push_back(address);
  } else if (operand.kind != Operand::Vector || operand.isNegated) {
    Value value = readScalar(operand);
    if (operand.isNegated && !value.getType().isInteger(1))
      fault = "it negates what is not a predicate";
    else if (operand.isNegated)
      value = builder.negate(value);
    return sources.push_back(value);
  }
  for (const Operand &part : rest)
    addSource(part);
}

/// Each side has the same bits, in as many equal pieces as it has registers.
Words InstructionEmitter::emitMove() {
  unsigned lanes = opcode.getVectorLength();
  if (modifiers.size() != (lanes == 2 || lanes == 4 ? 2 : 1))
    return {};
  unsigned bits = type->bits * lanes;
  auto divides = [&](size_t count) {
    return count && bits % count == 0 && bits / count <= 64 &&
           (count == 1 || bits / count >= 8);
  };
  if (instruction.operands.size() != 2 || !divides(sources.size()) ||
      !divides(results.size())) {
    fault = "its operands do not fit its type";
    return {};
  }
  for (Value &source : sources)
    if (source.getType().getIntOrFloatBitWidth() != bits / sources.size())
      source = builder.convert(source, bits / sources.size());
  if (sources.size() == results.size())
    return sources;
  Type piece = builder.getIntegerType(bits / results.size());
  return builder.repack(sources, WordTypes(results.size(), piece));
}

Value InstructionEmitter::emitComparison() {
  using enum arith::CmpIPredicate;
  bool isSigned = type->kind == ScalarType::Signed;
  auto predicate =
      StringSwitch<std::optional<arith::CmpIPredicate>>(modifiers[0])
          .Case("eq", eq)
          .Case("ne", ne)
          .Case("lt", isSigned ? slt : ult)
          .Case("le", isSigned ? sle : ule)
          .Case("gt", isSigned ? sgt : ugt)
          .Case("ge", isSigned ? sge : uge)
          .Default(std::nullopt);
  if (!predicate)
    return nullptr;
  return builder.createOrFold<arith::CmpIOp>(
      *predicate, builder.convert(sources[0], type->bits),
      builder.convert(sources[1], type->bits));
}

/// Unlike arith, PTX defines a shift by the width or more.
Value InstructionEmitter::emitShift(Value value, Value distance) {
  Value most = builder.getInteger(type->bits - 1);
  Value clamped = builder.convert(
      builder.createOrFold<arith::MinUIOp>(distance, most), type->bits);
  if (opcode.is(ptx::Op::Shr) && type->kind == ScalarType::Signed)
    return builder.createOrFold<arith::ShRSIOp>(value, clamped);
  Value shifted = opcode.is(ptx::Op::Shl)
                      ? builder.createOrFold<arith::ShLIOp>(value, clamped)
                      : builder.createOrFold<arith::ShRUIOp>(value, clamped);
  Value isNear = builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ule,
                                                     distance, most);
  return builder.createOrFold<arith::SelectOp>(
      isNear, shifted, builder.getZero(value.getType()));
}

Value InstructionEmitter::emitResize() {
  std::optional<ScalarType> to = ScalarType::parse(modifiers[0]);
  if (modifiers.size() != 2 || sources.size() != 1 || !to ||
      llvm::is_contained(modifiers[0], 'f'))
    return nullptr;
  // Either register may be wider than its type.
  Value value = builder.convert(builder.convert(sources[0], type->bits),
                                to->bits, type->kind == ScalarType::Signed);
  return builder.convert(value, results[0], to->kind == ScalarType::Signed);
}

Value InstructionEmitter::emitWideProduct() {
  bool adds = opcode.is(ptx::Op::Mad);
  if (sources.size() != (adds ? 3 : 2) || type->bits > 32)
    return nullptr;
  auto widen = [&](Value value) {
    return builder.convert(builder.convert(value, type->bits), 2 * type->bits,
                           type->kind == ScalarType::Signed);
  };
  Value left = widen(sources[0]), right = widen(sources[1]);
  Value product = builder.createOrFold<arith::MulIOp>(left, right);
  return adds ? builder.createOrFold<arith::AddIOp>(
                    product, builder.convert(sources[2], 2 * type->bits))
              : product;
}

Value InstructionEmitter::emitIntegerOp() {
  using enum ptx::Op;
  // A product is plain only in its low half.
  bool isPlain = opcode.is(Mul, Mad)
                     ? modifiers.size() == 2 && modifiers[0] == "lo"
                     : modifiers.size() == 1;
  auto matches = [&](ptx::Op op, size_t count) {
    return isPlain && opcode.is(op) && sources.size() == count;
  };
  auto get = [&](size_t i) { return builder.convert(sources[i], type->bits); };
  if (matches(Selp, 3)) {
    Value isFirst = builder.convert(sources[2], 1);
    Value first = get(0), second = get(1);
    return builder.createOrFold<arith::SelectOp>(isFirst, first, second);
  }
  // Packed floats count as bits.
  if (llvm::is_contained(modifiers.back(), 'f'))
    return nullptr;
  if (opcode.is(Setp) && modifiers.size() == 2 && sources.size() == 2)
    return emitComparison();
  if (opcode.is(Cvt))
    return emitResize();
  if (opcode.is(Mul, Mad) && modifiers.size() == 2 && modifiers[0] == "wide")
    return emitWideProduct();
  if (matches(Neg, 1))
    return builder.createOrFold<arith::SubIOp>(
        builder.getInteger(0, type->bits), get(0));
  if (matches(Not, 1))
    return arith::XOrIOp::create(builder, get(0),
                                 builder.getInteger(-1, type->bits));
  if ((matches(Shl, 2) || matches(Shr, 2)) && type->bits > 1)
    return emitShift(get(0), builder.convert(sources[1], 32));
  if (matches(Mad, 3)) {
    Value product = builder.createOrFold<arith::MulIOp>(get(0), get(1));
    return builder.createOrFold<arith::AddIOp>(product, get(2));
  }
  bool isSigned = type->kind == ScalarType::Signed;
  for (auto [op, name] : {std::pair(Add, arith::AddIOp::getOperationName()),
                          {Min, isSigned ? arith::MinSIOp::getOperationName()
                                         : arith::MinUIOp::getOperationName()},
                          {Max, isSigned ? arith::MaxSIOp::getOperationName()
                                         : arith::MaxUIOp::getOperationName()},
                          {Sub, arith::SubIOp::getOperationName()},
                          {Mul, arith::MulIOp::getOperationName()},
                          {And, arith::AndIOp::getOperationName()},
                          {Or, arith::OrIOp::getOperationName()},
                          {Xor, arith::XOrIOp::getOperationName()}}) {
    if (!matches(op, 2))
      continue;
    OperationState state(builder.getLoc(), name, {get(0), get(1)},
                         builder.getIntegerType(type->bits));
    return builder.OpBuilder::create(state)->getResult(0);
  }
  return nullptr;
}

std::optional<Words> InstructionEmitter::emitStackOp() {
  if (!opcode.hasOnly({"u32"}) && !opcode.hasOnly({"u64"}))
    return std::nullopt;
  Type pointer = LLVM::LLVMPointerType::get(builder.getContext());
  Type word = builder.getI64Type();
  if (opcode.is(ptx::Op::Stackrestore) && sources.size() == 1) {
    LLVM::StackRestoreOp::create(
        builder, LLVM::IntToPtrOp::create(builder, pointer, sources[0]));
    return Words();
  }
  Value address;
  APInt alignment(32, 8);
  if (opcode.is(ptx::Op::Stacksave) && sources.empty() && results.size() == 1)
    address = LLVM::StackSaveOp::create(builder, pointer);
  else if (opcode.is(ptx::Op::Alloca) && results.size() == 1 &&
           (sources.size() == 1 ||
            (sources.size() == 2 &&
             matchPattern(sources[1], m_ConstantInt(&alignment)))))
    address = LLVM::AllocaOp::create(builder, pointer, builder.getI8Type(),
                                     builder.convert(sources[0], type->bits),
                                     alignment.getLimitedValue(1 << 23));
  else
    return std::nullopt;
  return Words{LLVM::PtrToIntOp::create(builder, word, address)};
}

/// The importer has made its operands registers of integers, as the callee
/// takes them, and has named a callee that is known.
Words InstructionEmitter::emitCall() {
  const Operand &callee = instruction.operands[1];
  Words arguments = registers.read(ptx::listRegisters(instruction.operands[2]));
  auto signature =
      LLVM::LLVMFunctionType::get(getReturnType(builder, results),
                                  WordTypes(ValueRange(arguments).getTypes()));
  LLVM::CallOp call;
  if (callee.kind == Operand::Function) {
    call = LLVM::CallOp::create(builder, signature, callee.name, arguments);
  } else {
    Value address = builder.convert(readScalar(callee), 64);
    if (opcode.has("uni"))
      builder.promiseUniform(address);
    arguments.insert(arguments.begin(),
                     LLVM::IntToPtrOp::create(
                         builder,
                         LLVM::LLVMPointerType::get(builder.getContext()),
                         address));
    call = LLVM::CallOp::create(builder, signature, arguments);
  }
  Words words;
  if (!results.empty())
    builder.split(call.getResult(), words);
  return words;
}

Words InstructionEmitter::emitForRuntime() {
  // A load may have a wider register than its type.
  bool extendsSign =
      opcode.is(ptx::Op::Ld) && type && type->kind == ScalarType::Signed;
  WordTypes types = results;
  if (extendsSign)
    llvm::fill(types, builder.getIntegerType(type->bits));
  Words words = builder.run(opcode.getText(), sources, types).getResults();
  for (auto [word, result] : llvm::zip_equal(words, results))
    word = builder.convert(word, result, extendsSign);
  return words;
}

Value InstructionEmitter::emitOperand(const Operand &operand) {
  Value value = readScalar(operand);
  if (!fault.empty())
    builder.refuse(instruction.text, fault);
  return value;
}

void InstructionEmitter::emit() {
  if (!instruction.flaw.empty())
    return builder.refuse(instruction.text, instruction.flaw);
  unsigned sinkBits = opcode.is(ptx::Op::Setp)   ? 1
                      : type && type->bits == 64 ? 64
                                                 : 32;
  for (const Operand &operand : instruction.getDestinations())
    addDestination(operand, sinkBits);
  ptx::Numbers written = listWritten(instruction);
  if (DenseSet<unsigned>(llvm::from_range, written).size() < written.size())
    builder.refuse(instruction.text, "it writes one register twice");
  if (opcode.is(ptx::Op::Call))
    return registers.write(written, emitCall());
  for (const Operand &operand : instruction.getSources()) {
    sourceType = findSourceType(operand);
    addSource(operand);
  }

  Words words;
  bool endsInType = !modifiers.empty() && ScalarType::parse(modifiers.back());
  if (fault.empty() && endsInType) {
    if (opcode.is(ptx::Op::Mov))
      words = emitMove();
    else if (results.size() == 1 && type->bits <= 64)
      if (Value word = emitIntegerOp())
        words = {word};
  }
  if (!fault.empty())
    return builder.refuse(instruction.text, fault);
  // An illegal opcode must stay in sight.
  if (opcode.is(ptx::Op::RegistersUnset) && results.size() == 1)
    words = {createUndefined(builder, results[0], instruction.text)};
  else if (std::optional<Words> given = emitStackOp())
    words = std::move(*given);
  else if (words.empty() ||
           !ptx::matchForms(opcode, sources.size()).archs.all())
    words = emitForRuntime();
  for (auto [destination, word] : llvm::zip_equal(destinations, words))
    if (destination->kind == Operand::Register)
      registers.write(destination->value, word);
}

Value mgpu::emitGuard(const ptx::Instruction &instruction,
                      Registers &registers) {
  WordBuilder &builder = registers.builder;
  const std::optional<Operand> &guard = instruction.guard;
  if (!guard)
    return builder.getInteger(1, 1);
  Value holds = guard->kind == Operand::Register
                    ? registers.read(guard->value)
                    : builder.getInteger(guard->value != 0, 1);
  return guard->isNegated ? builder.negate(holds) : holds;
}

Value mgpu::emitSource(const ptx::Instruction &instruction, size_t operand,
                       Registers &registers) {
  return InstructionEmitter(instruction, registers)
      .emitOperand(instruction.operands[operand]);
}

void mgpu::emitInstruction(const ptx::Instruction &instruction,
                           Registers &registers) {
  registers.goTo(instruction);
  auto emit = [&] { InstructionEmitter(instruction, registers).emit(); };
  if (!instruction.guard)
    return emit();
  Value holds = emitGuard(instruction, registers);
  // Most tests for an unset register are decided here.
  if (instruction.opcode.is(ptx::Op::RegistersUnset) &&
      matchPattern(holds, m_Zero()))
    return;
  registers.buildIf(holds, listWritten(instruction), emit);
}
