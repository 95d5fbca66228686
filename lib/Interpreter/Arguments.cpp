//===- Arguments.cpp - From a run's inputs to a callee's parameters -------===//

#include "Adapter.h"

#include "Errors.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;
using namespace mgpu;

static constexpr int64_t tensorMapBytes = 128, tensorMapAlignment = 64;

namespace {
class ArgumentBuilder {
public:
  ArgumentBuilder(AdapterBuilder &b, const Call &call) : b(b), call(call) {}

  llvm::Expected<SmallVector<Value>> build(bool isKernel);

private:
  struct Size {
    int64_t bytes, alignment;
  };

  bool isScalar(const Argument &argument) const {
    return argument.kind == Argument::Plain &&
           call.inputs[argument.input].shape.empty();
  }
  std::string describe(const Argument &argument) const;
  size_t countExpanded(const Argument &argument, size_t position) const;
  llvm::Error checkFields(const Argument &argument, Type type,
                          unsigned index) const;
  Value take(const Argument &argument, std::optional<unsigned> parameter,
             bool asArray);

  Value getWord(int64_t number) { return b.getNumber(b.getI64Type(), number); }
  Value getAddress(Value memref);
  Value allocate(int64_t bytes);
  Value offset(Value pointer, int64_t bytes);
  /// Gives the offset of each field too.
  Size measure(const Argument &argument,
               SmallVectorImpl<int64_t> *offsets = nullptr) const;
  llvm::Error encodeMap(const Argument &map, Value target,
                        std::optional<unsigned> parameter);
  llvm::Error storeAt(const Argument &argument, Value target);

  llvm::Expected<Value> buildAggregate(const Argument &argument, Type type,
                                       int64_t alignment, unsigned index);
  llvm::Expected<Value> buildOne(const Argument &argument, unsigned index);
  void expand(Value memref, size_t count, SmallVectorImpl<Value> &values);

  AdapterBuilder &b;
  const Call &call;
  ArrayRef<Type> types = b.callee.getArgumentTypes();
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  /// CUDA 13 aligns a tensor map more than its predecessors.
  int64_t mapAlignment = tensorMapAlignment;
};
} // namespace

std::string ArgumentBuilder::describe(const Argument &argument) const {
  if (argument.kind != Argument::Plain)
    return argument.kind == Argument::Struct ? "a struct" : "a tensor map";
  const rt::Array &input = call.inputs[argument.input];
  return (isScalar(argument) ? "the scalar " : "the array ") +
         mgpu::describe(input.shape, input.type);
}

Value ArgumentBuilder::take(const Argument &argument,
                            std::optional<unsigned> parameter, bool asArray) {
  const rt::Array &input = call.inputs[argument.input];
  Type type = b.getType(input.type);
  if (asArray)
    return b.addParameter(MemRefType::get(input.shape, type), parameter);
  Value scalar = b.addParameter(type, parameter);
  return type.isInteger()
             ? b.reinterpret(scalar,
                             b.getIntegerType(type.getIntOrFloatBitWidth()))
             : scalar;
}

Value ArgumentBuilder::getAddress(Value memref) {
  return b.reinterpret(memref, pointer);
}

Value ArgumentBuilder::allocate(int64_t bytes) {
  Value size = getWord(bytes);
  auto memory =
      LLVM::AllocaOp::create(b, pointer, b.getI8Type(), size, tensorMapBytes);
  memory->setAttr("mgpu.managed", b.getUnitAttr());
  memory->setAttr(MGPUDialect::bufferNameAttr, b.getStringAttr("tensor map"));
  LLVM::MemsetOp::create(b, memory, b.getNumber(b.getI8Type(), 0), size, false);
  return memory;
}

Value ArgumentBuilder::offset(Value start, int64_t bytes) {
  return LLVM::GEPOp::create(b, pointer, b.getI8Type(), start,
                             ValueRange(getWord(bytes)));
}

ArgumentBuilder::Size
ArgumentBuilder::measure(const Argument &argument,
                         SmallVectorImpl<int64_t> *offsets) const {
  if (argument.kind == Argument::TensorMap)
    return {tensorMapBytes, mapAlignment};
  if (argument.kind == Argument::Plain) {
    int64_t bytes =
        isScalar(argument)
            ? rt::getInfo(call.inputs[argument.input].type).itemBytes()
            : 8;
    return {bytes, bytes};
  }
  Size whole{0, 1};
  for (const Argument &field : argument.fields) {
    Size own = measure(field);
    whole.bytes =
        static_cast<int64_t>(llvm::alignTo(whole.bytes, own.alignment));
    if (offsets)
      offsets->push_back(whole.bytes);
    whole = {whole.bytes + own.bytes, std::max(whole.alignment, own.alignment)};
  }
  whole.bytes =
      static_cast<int64_t>(llvm::alignTo(whole.bytes, whole.alignment));
  return whole;
}

/// Returns its number in `CUtensorMapDataType`.
static int64_t getMapType(rt::ElementType type) {
  using enum rt::ElementType;
  static const std::map<rt::ElementType, int64_t> numbers = {
      {U16, 1},       {I16, 1}, {U32, 2}, {I32, 3}, {U64, 4},
      {I64, 5},       {F16, 6}, {F32, 7}, {F64, 8}, {BF16, 9},
      {F4E2M1FN, 13}, {I4, 13}, {U4, 13}};
  return numbers.contains(type) ? numbers.at(type) : 0;
}

llvm::Error ArgumentBuilder::encodeMap(const Argument &map, Value target,
                                       std::optional<unsigned> parameter) {
  const rt::Array &array = call.inputs[map.input];
  auto rank = std::ssize(array.shape);
  rt::Shape steps = map.steps.empty() ? rt::Shape(rank, 1) : map.steps;
  if (std::ssize(map.box) != rank || std::ssize(steps) != rank)
    return makeError(
        "a tensor map of {0} needs {1} sizes in its box and its steps",
        mgpu::describe(array.shape, array.type), rank);
  // The driver takes the innermost dimension first.
  auto list = [&](Type type, ArrayRef<int64_t> numbers) {
    Value start = allocate(8 * (rank + 1));
    int64_t bytes = type.getIntOrFloatBitWidth() / 8;
    for (auto [i, number] : llvm::enumerate(llvm::reverse(numbers)))
      LLVM::StoreOp::create(b, b.getNumber(type, number),
                            offset(start, static_cast<int64_t>(i) * bytes));
    return start;
  };
  SmallVector<int64_t> strides(rank - 1);
  int64_t bits = rt::getInfo(array.type).bits == 4
                     ? 4
                     : 8 * rt::getInfo(array.type).itemBytes();
  for (int64_t axis = rank - 1; axis > 0; --axis)
    strides[axis - 1] = (bits *= array.shape[axis]) / 8;
  Type i32 = b.getI32Type(), i64 = b.getI64Type();
  auto toWord = [&](Value address) -> Value {
    return LLVM::PtrToIntOp::create(b, i64, address);
  };
  SmallVector<Value> inputs = {
      toWord(target),
      b.getNumber(i32, getMapType(array.type)),
      b.getNumber(i32, rank),
      toWord(getAddress(take(map, parameter, /*asArray=*/true))),
      toWord(list(i64, array.shape)),
      toWord(list(i64, strides)),
      toWord(list(i32, map.box)),
      toWord(list(i32, steps)),
      b.getNumber(i32, 0),
      b.getNumber(i32,
                  llvm::bit_width(static_cast<unsigned>(map.swizzle) / 32)),
      b.getNumber(i32, 0),
      b.getNumber(i32, map.fillsWithNaN)};
  ExternCallOp::create(b, i32, b.getStringAttr("cuTensorMapEncodeTiled"),
                       StringAttr(), inputs);
  return llvm::Error::success();
}

llvm::Error ArgumentBuilder::storeAt(const Argument &argument, Value target) {
  if (argument.kind == Argument::TensorMap)
    return encodeMap(argument, target, std::nullopt);
  if (argument.kind == Argument::Plain) {
    Value value = take(argument, std::nullopt, !isScalar(argument));
    unsigned bits =
        isScalar(argument) ? value.getType().getIntOrFloatBitWidth() : 0;
    LLVM::StoreOp::create(b,
                          bits ? b.reinterpret(value, b.getIntegerType(bits))
                               : getAddress(value),
                          target);
    return llvm::Error::success();
  }
  SmallVector<int64_t> offsets;
  measure(argument, &offsets);
  for (auto [field, start] : llvm::zip(argument.fields, offsets))
    if (llvm::Error error = storeAt(field, offset(target, start)))
      return error;
  return llvm::Error::success();
}

/// Returns false if the type may not say what its bytes mean: for a union, and
/// for bytes that may be padding or all that PTX knows.
static bool listFields(Type type, SmallVectorImpl<Type> &fields) {
  if (auto record = dyn_cast<LLVM::LLVMStructType>(type))
    return !(record.isIdentified() && record.getName().starts_with("union.")) &&
           llvm::all_of(record.getBody(),
                        [&](Type field) { return listFields(field, fields); });
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return !array.getElementType().isInteger(8) &&
           llvm::all_of(llvm::seq(array.getNumElements()), [&](uint64_t) {
             return listFields(array.getElementType(), fields);
           });
  fields.push_back(type);
  return type.isIntOrFloat() || isa<LLVM::LLVMPointerType>(type);
}

/// Returns false if it holds a tensor map, which is many fields of its type.
static bool listFields(const Argument &argument,
                       SmallVectorImpl<const Argument *> &fields) {
  if (argument.kind == Argument::Plain)
    fields.push_back(&argument);
  return argument.kind != Argument::TensorMap &&
         llvm::all_of(argument.fields, [&](const Argument &field) {
           return listFields(field, fields);
         });
}

llvm::Error ArgumentBuilder::checkFields(const Argument &argument, Type type,
                                         unsigned index) const {
  SmallVector<Type> wanted;
  SmallVector<const Argument *> given;
  if (argument.kind != Argument::Struct || !isa<LLVM::LLVMStructType>(type) ||
      !listFields(type, wanted) || !listFields(argument, given))
    return llvm::Error::success();
  if (wanted.size() != given.size())
    return makeError(
        "parameter {0} has {1} fields in all, but its input has {2}", index,
        wanted.size(), given.size());
  for (auto [position, field, input] : llvm::enumerate(wanted, given)) {
    int64_t bytes = measure(*input).bytes;
    // C++ holds a narrower float in an integer.
    bool isFloat =
        isScalar(*input) && rt::getInfo(call.inputs[input->input].type).kind ==
                                rt::NumberKind::Float;
    if (bytes != countBytesOnGpu(field) ||
        (bytes >= 4 && isFloat != isa<FloatType>(field)))
      return makeError(
          "field {0} of parameter {1} is {2}, but its input is {3}", position,
          index, debugString(field), describe(*input));
  }
  return llvm::Error::success();
}

llvm::Expected<Value> ArgumentBuilder::buildAggregate(const Argument &argument,
                                                      Type type,
                                                      int64_t alignment,
                                                      unsigned index) {
  int64_t bytes = countBytesOnGpu(type);
  const rt::Array &input = call.inputs[argument.input];
  bool isBytes = argument.kind == Argument::Plain;
  auto count = [&] {
    return isBytes ? input.byteSize() : measure(argument).bytes;
  };
  auto fits = [&] {
    return std::cmp_equal(llvm::alignTo(count(), alignment), bytes);
  };
  mapAlignment =
      alignment >= tensorMapBytes ? tensorMapBytes : tensorMapAlignment;
  if (!fits())
    return makeError("parameter {0} has {1} bytes, but its input is {2} of {3}",
                     index, bytes, describe(argument), count());
  if (llvm::Error error = checkFields(argument, type, index))
    return error;
  Value memory = allocate(bytes);
  if (isBytes)
    LLVM::MemcpyOp::create(b, memory, getAddress(take(argument, index, true)),
                           getWord(count()), false);
  else if (llvm::Error error = argument.kind == Argument::TensorMap
                                   ? encodeMap(argument, memory, index)
                                   : storeAt(argument, memory))
    return error;
  return LLVM::LoadOp::create(b, type, memory, /*alignment=*/16);
}

llvm::Expected<Value> ArgumentBuilder::buildOne(const Argument &argument,
                                                unsigned index) {
  Type type = types[index];
  auto mismatch = [&] {
    return makeError("parameter {0} is {1}, but its input is {2}", index,
                     debugString(type), describe(argument));
  };
  auto held = b.callee.getArgAttrOfType<TypeAttr>(index, "llvm.byval");
  auto alignment = b.callee.getArgAttrOfType<IntegerAttr>(index, "llvm.align");
  if (held)
    type = held.getValue();
  if (isa<LLVM::LLVMStructType, LLVM::LLVMArrayType, VectorType>(type))
    return buildAggregate(argument, type, alignment ? alignment.getInt() : 1,
                          index);

  if (auto memref = dyn_cast<MemRefType>(type)) {
    const rt::Array &input = call.inputs[argument.input];
    auto given = MemRefType::get(input.shape, b.getType(input.type));
    MemRefType generic = MemRefType::Builder(memref).setMemorySpace({});
    if (argument.kind != Argument::Plain ||
        (given != generic &&
         !memref::CastOp::areCastCompatible(given, generic)))
      return mismatch();
    return b.reinterpret(
        b.createOrFold<memref::CastOp>(generic, take(argument, index, true)),
        type);
  }
  // PTX need not mark a pointer.
  bool isAddress =
      type.isInteger(64) ||
      isa<LLVM::LLVMPointerType, nvgpu::TensorMapDescriptorType>(type);
  if (argument.kind == Argument::Struct || (!isScalar(argument) && !isAddress))
    return mismatch();
  if (argument.kind == Argument::TensorMap) {
    Value map = allocate(tensorMapBytes);
    if (llvm::Error error = encodeMap(argument, map, index))
      return error;
    return b.reinterpret(map, type);
  }
  if (!isScalar(argument))
    return b.reinterpret(getAddress(take(argument, index, true)), type);

  Value scalar = take(argument, index, false);
  Type given = scalar.getType();
  if (given.isInteger(1) && type.isInteger(8))
    return arith::ExtUIOp::create(b, type, scalar);
  unsigned bits = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64;
  // PTX has no type for a float of under 32 bits, and may leave one out.
  bool isUntyped = b.callee.getArgAttr(index, untypedAttrName) != nullptr;
  if (given.getIntOrFloatBitWidth() != bits ||
      (given != type && !isUntyped &&
       (isa<FloatType>(given) || isa<FloatType>(type))))
    return mismatch();
  return b.reinterpret(scalar, type);
}

/// Returns how many parameters from `position` on stand for the argument, if
/// memrefs have been lowered to their fields.
size_t ArgumentBuilder::countExpanded(const Argument &argument,
                                      size_t position) const {
  if (argument.kind != Argument::Plain)
    return 1;
  auto isPointer = [&](Type type) {
    // PTX need not mark one.
    return isa<LLVM::LLVMPointerType>(type) ||
           (type.isInteger(64) && !isScalar(argument));
  };
  auto fits = [&](size_t count) {
    return position + count <= types.size() &&
           llvm::all_of(types.slice(position, 2), isPointer) &&
           llvm::all_of(types.slice(position + 2, count - 2),
                        llvm::IsaPred<IntegerType>);
  };
  const rt::Array &input = call.inputs[argument.input];
  size_t count = 3 + (2 * input.shape.size());
  if (fits(count))
    return count;
  bool mayBeComplex = !isScalar(argument) && input.shape.back() == 2 &&
                      rt::getInfo(input.type).kind == rt::NumberKind::Float;
  return mayBeComplex && fits(count - 2) ? count - 2 : 1;
}

void ArgumentBuilder::expand(Value memref, size_t count,
                             SmallVectorImpl<Value> &values) {
  auto type = cast<MemRefType>(memref.getType());
  ArrayRef<int64_t> shape = type.getShape().take_front((count - 3) / 2);
  SmallVector<int64_t> numbers = {0};
  llvm::append_range(numbers, shape);
  llvm::append_range(numbers, computeStrides(shape));
  for (int i = 0; i < 2; ++i)
    values.push_back(b.reinterpret(getAddress(memref), types[values.size()]));
  for (int64_t number : numbers)
    values.push_back(b.getNumber(types[values.size()], number));
}

llvm::Expected<SmallVector<Value>> ArgumentBuilder::build(bool isKernel) {
  std::vector<Argument> arguments = call.arguments;
  for (size_t i = 0; call.arguments.empty() && i < call.inputs.size(); ++i)
    arguments.push_back({.input = i});
  bool expands = arguments.size() != types.size();
  size_t count = 0;
  for (const Argument &argument : arguments)
    count += expands ? countExpanded(argument, count) : 1;
  if (count != types.size())
    return makeError("the {0} takes {1} argument{2}, but {3} given",
                     isKernel ? "kernel" : "function", types.size(),
                     types.size() == 1 ? "" : "s",
                     arguments.size() == 1
                         ? "1 is"
                         : std::to_string(arguments.size()) + " are");
  SmallVector<Value> values;
  for (const Argument &argument : arguments) {
    if (size_t fields = countExpanded(argument, values.size());
        expands && fields > 1) {
      expand(take(argument, std::nullopt, /*asArray=*/true), fields, values);
      continue;
    }
    llvm::Expected<Value> value = buildOne(argument, values.size());
    if (!value)
      return value.takeError();
    if (!isKernel && value->getType() != types[values.size()])
      return makeError("parameter {0} is 'llvm.byval'", values.size());
    values.push_back(*value);
  }
  return values;
}

llvm::Expected<SmallVector<Value>>
mgpu::buildArguments(AdapterBuilder &b, const Call &call, bool isKernel) {
  if (!call.arguments.empty() && call.inputNames.size() != call.inputs.size())
    return makeError("the arguments name {0} inputs, but there are {1}",
                     call.inputNames.size(), call.inputs.size());
  return ArgumentBuilder(b, call).build(isKernel);
}
