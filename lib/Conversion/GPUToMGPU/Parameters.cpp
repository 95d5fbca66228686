//===- Parameters.cpp - What a launch gives its kernel --------------------===//
//
// A driver copies the bytes of each argument, so a kernel that has been lowered
// may take them as another type.
//
//===----------------------------------------------------------------------===//

#include "GPUToMGPU/Memory.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mgpu;

/// A kernel is compiled for any arguments, so a constant one removes no branch.
static Value hideConstant(Flattener &f, Value argument) {
  if (!argument.getDefiningOp<arith::ConstantOp>())
    return argument;
  auto region = scf::ExecuteRegionOp::create(f, argument.getType());
  OpBuilder::InsertionGuard guard(f);
  f.createBlock(&region.getRegion());
  scf::YieldOp::create(f, argument);
  return region.getResult(0);
}

namespace {
/// What one parameter gets.
struct GivenValue {
  Type type;
  Scalars scalars;
};
} // namespace

/// A memref stands for its first element, or else for each field of its
/// descriptor.
static SmallVector<GivenValue> listGiven(Flattener &f, gpu::LaunchFuncOp launch,
                                         FunctionOpInterface kernel) {
  SmallVector<GivenValue> given;
  ValueRange operands = launch.getKernelOperands();
  bool isOneEach = operands.size() == kernel.getNumArguments();
  for (auto [index, operand] : llvm::enumerate(operands)) {
    Scalars scalars(f.get(operand));
    if (!isa<MemRefType>(operand.getType()))
      given.emplace_back(operand.getType(),
                         llvm::map_to_vector(scalars, [&](Value scalar) {
                           return hideConstant(f, scalar);
                         }));
    else if (isOneEach && isa<MemRefType>(kernel.getArgumentTypes()[index]))
      given.emplace_back(operand.getType(), scalars);
    else if (isOneEach)
      given.emplace_back(f.getI64Type(),
                         Scalars{Descriptor(f, operand).aligned});
    else
      for (Value field : scalars)
        given.emplace_back(f.getIndexType(), Scalars{field});
  }
  return given;
}

static Value putInMemory(Flattener &f, StringRef name,
                         const GivenValue &value) {
  Value bytes = f.integer(countBytesOnGpu(value.type));
  Value address = allocateOnHost(f, name, bytes, nullptr);
  // The driver copies padding too.
  callOnBytes(f, "memset", address, f.integer(0), bytes);
  store(f, {address, GenericSpace, 16}, value.type, value.scalars);
  return address;
}

static bool isAggregate(Type type) {
  return !type.isIntOrIndexOrFloat() && Layout::get(type);
}

Outcome mgpu::passParameters(Flattener &f, Operation *launch,
                             FunctionOpInterface kernel, Scalars &copies) {
  SmallVector<GivenValue> given =
      listGiven(f, cast<gpu::LaunchFuncOp>(launch), kernel);
  auto mismatch = [] {
    return Outcome::refuse("with other arguments than its kernel takes");
  };
  if (given.size() != kernel.getNumArguments())
    return mismatch();
  Scalars all;
  for (auto [index, value, type] :
       llvm::enumerate(given, kernel.getArgumentTypes())) {
    auto held = kernel.getArgAttrOfType<TypeAttr>(index, "llvm.byval");
    auto named =
        kernel.getArgAttrOfType<StringAttr>(index, MGPUDialect::bufferNameAttr);
    std::string name =
        named ? named.str() : "parameter " + std::to_string(index);
    ArrayRef<Type> types = f.getTypes(type);
    int64_t bytes = countBytesOnGpu(held ? held.getValue() : type);
    // A kernel may have been lowered with indices of 32 bits.
    bool isNarrowed = value.type.isInteger(64) || value.type.isIndex();
    bool isAlike =
        !held && (llvm::equal(ValueRange(value.scalars).getTypes(), types) ||
                  (isNarrowed && type.isInteger(32)));
    if (!isAlike && (bytes == 0 || bytes != countBytesOnGpu(value.type)))
      return mismatch();
    if (held) {
      all.push_back(copies.emplace_back(putInMemory(f, name, value)));
      markMemory(f, all.back(), "parameter");
    } else if (!isAlike && (isAggregate(type) || isAggregate(value.type))) {
      Value address = putInMemory(f, name, value);
      all.append(load(f, {address, GenericSpace, 16}, type));
      f.callExtern("free", address);
    } else {
      all.append(f.repack(value.scalars, types));
    }
  }
  return all;
}
