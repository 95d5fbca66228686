//===- Adapter.cpp - A function of arrays around any callee ---------------===//

#include "Adapter.h"

#include "Callee.h"
#include "Errors.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;
using namespace mgpu;

AdapterBuilder::AdapterBuilder(ModuleOp module, FunctionOpInterface callee)
    : ImplicitLocOpBuilder(callee.getLoc(), module.getContext()),
      callee(callee) {
  getContext()
      ->loadDialect<bufferization::BufferizationDialect, func::FuncDialect,
                    gpu::GPUDialect, LLVM::LLVMDialect, memref::MemRefDialect,
                    MGPUDialect>();
  adapter = func::FuncOp::create(getLoc(), (callee.getName() + ".entry").str(),
                                 getFunctionType({}, {}));
  SymbolTable(module).insert(adapter);
  setInsertionPointToEnd(adapter.addEntryBlock());
}

Value AdapterBuilder::addParameter(Type type, std::optional<unsigned> index) {
  NamedAttrList attributes;
  if (index)
    if (Attribute name = callee.getArgAttr(*index, MGPUDialect::bufferNameAttr))
      attributes.set(MGPUDialect::bufferNameAttr, name);
  std::ignore =
      adapter.insertArgument(adapter.getNumArguments(), type,
                             attributes.getDictionary(getContext()), getLoc());
  return adapter.getArguments().back();
}

Type AdapterBuilder::getType(rt::ElementType type) {
  return parseType(rt::getInfo(type).name, getContext());
}

Value AdapterBuilder::getNumber(Type type, int64_t number) {
  return arith::ConstantOp::create(*this, getIntegerAttr(type, number));
}

Value AdapterBuilder::reinterpret(Value value, Type type) {
  return value.getType() == type
             ? value
             : UnrealizedConversionCastOp::create(*this, type, value)
                   .getResult(0);
}

/// Returns the memref that stands for a tensor or a memref, or null. A complex
/// number is a last dimension of two.
static MemRefType getArrayType(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (!isa<RankedTensorType, MemRefType>(type))
    return nullptr;
  SmallVector<int64_t> shape(shaped.getShape());
  auto complex = dyn_cast<ComplexType>(shaped.getElementType());
  if (complex && shaped.hasStaticShape()) {
    shape.push_back(2);
    return MemRefType::get(shape, complex.getElementType());
  }
  return MemRefType::get(shape, shaped.getElementType());
}

static MemRefType getRowMajor(Type type) {
  auto shaped = cast<ShapedType>(type);
  return MemRefType::get(shaped.getShape(), shaped.getElementType());
}

static Value viewAs(AdapterBuilder &b, Value memref, MemRefType type) {
  auto pointer = LLVM::LLVMPointerType::get(b.getContext());
  return memref.getType() == type
             ? memref
             : b.reinterpret(b.reinterpret(memref, pointer), type);
}

static Value toArray(AdapterBuilder &b, Value value) {
  Type type = value.getType();
  if (type.isIntOrIndexOrFloat()) {
    Value cell = memref::AllocOp::create(b, MemRefType::get({}, type));
    memref::StoreOp::create(b, value, cell);
    return cell;
  }
  MemRefType array = getArrayType(type);
  if (!array)
    return value;
  if (isa<TensorType>(type))
    return viewAs(
        b, bufferization::ToBufferOp::create(b, getRowMajor(type), value, true),
        array);
  if (type == array)
    return value;
  SmallVector<Value> sizes;
  for (int64_t axis = 0; axis < cast<MemRefType>(type).getRank(); ++axis)
    if (cast<MemRefType>(type).isDynamicDim(axis))
      sizes.push_back(memref::DimOp::create(b, value, axis));
  auto copy = memref::AllocOp::create(b, array, sizes);
  copy->setAttr(MGPUDialect::bufferNameAttr, b.getStringAttr("result"));
  memref::CopyOp::create(b, value, viewAs(b, copy, getRowMajor(type)));
  return copy;
}

llvm::Expected<func::FuncOp> AdapterBuilder::finish(ValueRange results) {
  SmallVector<Value> arrays;
  for (Value result : results) {
    arrays.push_back(toArray(*this, result));
    if (!isa<MemRefType, GmemType>(arrays.back().getType()))
      return makeError("'{0}' returns {1}, but only arrays and scalars can be "
                       "results",
                       callee.getName(), debugString(result.getType()));
  }
  func::ReturnOp::create(*this, arrays);
  adapter.setType(getFunctionType(adapter.getArgumentTypes(),
                                  ValueRange(arrays).getTypes()));
  return adapter;
}

static bool isPlainArray(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref && memref.getLayout().isIdentity() &&
         !isa<ComplexType>(memref.getElementType());
}

bool mgpu::needsAdapter(func::FuncOp function) {
  return llvm::any_of(function.getArgumentTypes(),
                      [](Type type) {
                        return getArrayType(type) && !isPlainArray(type);
                      }) ||
         !llvm::all_of(function.getResultTypes(), [](Type type) {
           return isPlainArray(type) || isa<GmemType>(type);
         });
}

llvm::Expected<func::FuncOp> mgpu::adaptFunction(func::FuncOp function) {
  AdapterBuilder b(function->getParentOfType<ModuleOp>(), function);
  SmallVector<Value> arguments;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    MemRefType array = getArrayType(type);
    if (!array || isPlainArray(type)) {
      arguments.push_back(b.addParameter(type, index));
      continue;
    }
    Value given = viewAs(b, b.addParameter(array, index), getRowMajor(type));
    if (isa<TensorType>(type))
      given = bufferization::ToTensorOp::create(b, type, given, true, false);
    else if (memref::CastOp::areCastCompatible(given.getType(), type))
      given = b.createOrFold<memref::CastOp>(type, given);
    else
      return makeError("argument {0} of '{1}' is {2}, which a row-major array "
                       "cannot be",
                       index, function.getName(), debugString(type));
    arguments.push_back(given);
  }
  return b.finish(func::CallOp::create(b, function, arguments).getResults());
}

/// Returns the rank of the memref that `type` describes, if it does.
static std::optional<size_t> getDescribedRank(Type type) {
  auto record = dyn_cast<LLVM::LLVMStructType>(type);
  ArrayRef<Type> fields = record ? record.getBody() : ArrayRef<Type>();
  if (fields.size() < 3 || !isa<LLVM::LLVMPointerType>(fields[0]) ||
      fields[1] != fields[0])
    return std::nullopt;
  auto sizes = dyn_cast<LLVM::LLVMArrayType>(fields.back());
  return sizes ? sizes.getNumElements() : 0;
}

static llvm::Expected<func::FuncOp>
callLowered(AdapterBuilder &b, ValueRange arguments, const Call &call) {
  SmallVector<Value> results(
      LLVM::CallOp::create(b, cast<LLVM::LLVMFuncOp>(*b.callee), arguments)
          .getResults());
  // Several results are one struct.
  if (!results.empty() && !getDescribedRank(results[0].getType()))
    if (auto record = dyn_cast<LLVM::LLVMStructType>(results[0].getType())) {
      Value all = results.pop_back_val();
      for (int64_t i = 0; i < std::ssize(record.getBody()); ++i)
        results.push_back(LLVM::ExtractValueOp::create(b, all, i));
    }
  for (auto [index, result] : llvm::enumerate(results)) {
    std::optional<size_t> rank = getDescribedRank(result.getType());
    if (!rank)
      continue;
    if (call.results.size() != results.size())
      return makeError(
          "it returns a memref whose element type has been lowered "
          "away; give that of each result with --result");
    SmallVector<int64_t> unknown(*rank, ShapedType::kDynamic);
    result = b.reinterpret(
        result,
        MemRefType::get(unknown, b.getType(call.results[index]),
                        StridedLayoutAttr::get(b.getContext(),
                                               ShapedType::kDynamic, unknown)));
  }
  return b.finish(results);
}

static int64_t multiply(ArrayRef<int64_t> sizes) {
  uint64_t product = 1;
  for (int64_t size : sizes)
    product = llvm::SaturatingMultiply<uint64_t>(product, size);
  return static_cast<int64_t>(std::min<uint64_t>(product, INT64_MAX));
}

static llvm::Error checkShape(Operation *kernel, const Call &call) {
  static constexpr Call::Extents ones = {1, 1, 1};
  auto read = [&](StringRef name) -> std::optional<Call::Extents> {
    auto sizes = kernel->getAttrOfType<DenseI32ArrayAttr>(name);
    if (!sizes)
      return std::nullopt;
    Call::Extents extents = ones;
    llvm::copy(sizes.asArrayRef().take_front(3), extents.begin());
    return extents;
  };
  auto spell = [](const Call::Extents &sizes) {
    return llvm::formatv("{0},{1},{2}", sizes[0], sizes[1], sizes[2]).str();
  };
  Call::Extents block = call.block.value_or(ones),
                grid = call.grid.value_or(ones);
  for (StringRef name :
       {"known_block_size", "gpu.known_block_size", "nvvm.reqntid"})
    if (Call::Extents wanted = read(name).value_or(block); wanted != block)
      return makeError("the block is {0}, but must be {1}", spell(block),
                       spell(wanted));
  constexpr int64_t mostThreads = 1024;
  int64_t most = std::min(
      multiply(read("nvvm.maxntid").value_or(Call::Extents{mostThreads, 1, 1})),
      mostThreads);
  if (multiply(block) > most)
    return makeError("the block is {0}, but can have at most {1} threads",
                     spell(block), most);
  Call::Extents cluster =
      read("nvvm.cluster_dim").value_or(call.cluster.value_or(ones));
  if (call.cluster.value_or(cluster) != cluster)
    return makeError("the cluster is {0}, but must be {1}",
                     spell(call.cluster.value_or(cluster)), spell(cluster));
  for (auto [blocks, together] : llvm::zip(grid, cluster))
    if (!kernel->hasAttr("nvvm.blocksareclusters") &&
        (together < 1 || blocks % together != 0))
      return makeError(
          "the grid is {0}, but must be a multiple of the cluster, "
          "{1}",
          spell(grid), spell(cluster));
  return llvm::Error::success();
}

/// Only a kernel in a `gpu.module` can be launched.
static void moveToDevice(ModuleOp module) {
  module.getContext()->loadDialect<gpu::GPUDialect>();
  auto b = OpBuilder::atBlockEnd(module.getBody());
  auto device = gpu::GPUModuleOp::create(b, module.getLoc(), "mgpu.kernels");
  if (Attribute targets = module->getAttr("mgpu.targets"))
    device->setAttr("targets", targets);
  for (Operation &op : llvm::make_early_inc_range(module.getOps()))
    if (op.getName().getDialectNamespace() == "llvm" ||
        isa<func::FuncOp, memref::GlobalOp>(op))
      op.moveBefore(device.getBody(), device.getBody()->end());
}

static llvm::Expected<func::FuncOp>
launch(AdapterBuilder &b, ValueRange arguments, const Call &call) {
  auto toValues = [&](const std::optional<Call::Extents> &given) {
    Call::Extents sizes = given.value_or(Call::Extents{1, 1, 1});
    Type index = b.getIndexType();
    return gpu::KernelDim3{b.getNumber(index, sizes[0]),
                           b.getNumber(index, sizes[1]),
                           b.getNumber(index, sizes[2])};
  };
  auto name =
      SymbolRefAttr::get(SymbolTable::getSymbolName(b.callee->getParentOp()),
                         FlatSymbolRefAttr::get(b.callee));
  gpu::LaunchFuncOp::create(
      b, name, toValues(call.grid), toValues(call.block),
      b.getNumber(b.getI32Type(), call.smem.value_or(0)), arguments, Value(),
      call.cluster ? std::optional(toValues(call.cluster)) : std::nullopt);
  b.callee->setAttr("gpu.kernel", b.getUnitAttr());
  return b.finish({});
}

llvm::Expected<func::FuncOp> mgpu::adaptToCall(ModuleOp module,
                                               FunctionOpInterface callee,
                                               bool isKernel,
                                               const Call &call) {
  if (isKernel && callee->getParentOp() == module)
    moveToDevice(module);
  auto adapt = [&]() -> llvm::Expected<func::FuncOp> {
    AdapterBuilder b(module, callee);
    llvm::Expected<SmallVector<Value>> arguments =
        buildArguments(b, call, isKernel);
    if (!arguments)
      return arguments.takeError();
    if (!isKernel)
      return callLowered(b, *arguments, call);
    if (llvm::Error error = checkShape(callee, call))
      return error;
    module->setAttr("gpu.container_module", b.getUnitAttr());
    return launch(b, *arguments, call);
  };
  llvm::Expected<func::FuncOp> adapter = adapt();
  if (adapter)
    return adapter;
  return makeError("{0}\n  {1}", toString(adapter.takeError()),
                   formatSignature(callee, isKernel));
}
