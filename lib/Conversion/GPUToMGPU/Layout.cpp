//===- Layout.cpp - The scalars and the bytes of a type -------------------===//

#include "GPUToMGPU/Layout.h"

#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Dialect/Async/IR/AsyncTypes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mgpu;

static constexpr int64_t maxScalars = 1 << 14;

std::optional<unsigned> mgpu::getAddressSpace(Type type) {
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(type))
    return pointer.getAddressSpace();
  Attribute space = cast<BaseMemRefType>(type).getMemorySpace();
  if (!space)
    return GenericSpace;
  if (auto number = dyn_cast<IntegerAttr>(space))
    return number.getValue().getLimitedValue(UINT32_MAX);
  if (auto named = dyn_cast<NVVM::NVVMMemorySpaceAttr>(space))
    return static_cast<unsigned>(named.getValue());
  auto named = dyn_cast<gpu::AddressSpaceAttr>(space);
  if (!named)
    return std::nullopt;
  if (named.getValue() == gpu::AddressSpace::Workgroup)
    return SharedSpace;
  return named.getValue() == gpu::AddressSpace::Global ? GlobalSpace
                                                       : GenericSpace;
}

std::optional<ArrayRef<Type>> ScalarTypes::find(Type type) {
  // A struct that holds itself finds the empty entry.
  auto [entry, isNew] = known.try_emplace(type.getAsOpaquePointer());
  List &list = entry->second;
  if (isNew)
    list = expand(type);
  if (!list || std::ssize(*list) > maxScalars)
    return std::nullopt;
  return ArrayRef(*list);
}

ScalarTypes::List ScalarTypes::repeat(Type type, int64_t count) {
  std::optional<ArrayRef<Type>> once = find(type);
  if (!once || count < 0 || count > maxScalars ||
      count * std::ssize(*once) > maxScalars)
    return std::nullopt;
  SmallVector<Type> all;
  for (int64_t i = 0; i < count; ++i)
    llvm::append_range(all, *once);
  return all;
}

ScalarTypes::List ScalarTypes::expand(Type type) {
  Builder b(type.getContext());
  Type word = b.getI64Type();
  auto only = [](Type scalar) -> List { return SmallVector<Type>{scalar}; };
  return llvm::TypeSwitch<Type, List>(type)
      .Case([&](IntegerType integer) -> List {
        SmallVector<Type> parts;
        for (int bits = integer.getWidth(); bits > 0; bits -= 64)
          parts.push_back(b.getIntegerType(std::min(bits, 64)));
        return parts.empty() ? List() : parts;
      })
      .Case([&](FloatType) { return isWordType(type) ? only(type) : List(); })
      .Case([&](ComplexType complex) {
        return repeat(complex.getElementType(), 2);
      })
      .Case<IndexType, FunctionType, LLVM::LLVMPointerType,
            nvgpu::MBarrierTokenType, nvgpu::TensorMapDescriptorType,
            nvgpu::WarpgroupMatrixDescriptorType>(
          [&](Type) { return only(word); })
      .Case<gpu::AsyncTokenType, async::TokenType, async::GroupType,
            LLVM::LLVMTokenType>([&](Type) { return only(word); })
      .Case([&](async::ValueType value) {
        List parts = repeat(value.getValueType(), 1);
        if (parts)
          parts->insert(parts->begin(), word);
        return parts;
      })
      .Case([&](VectorType vector) {
        std::optional<ArrayRef<Type>> element = find(vector.getElementType());
        if (vector.isScalable() || !element || element->size() != 1)
          return List();
        uint64_t count = 1;
        for (int64_t size : vector.getShape())
          count = llvm::SaturatingMultiply<uint64_t>(count, size);
        return repeat(vector.getElementType(), static_cast<int64_t>(count));
      })
      .Case([&](LLVM::LLVMArrayType array) {
        return repeat(array.getElementType(), array.getNumElements());
      })
      .Case([&](LLVM::LLVMStructType record) -> List {
        SmallVector<Type> all;
        for (Type field : record.getBody()) {
          std::optional<ArrayRef<Type>> part = find(field);
          if (!part)
            return std::nullopt;
          llvm::append_range(all, *part);
        }
        return all;
      })
      .Case([&](MemRefType memref) {
        if (!memref.isStrided() || !getAddressSpace(memref) ||
            !Layout::get(memref.getElementType()))
          return List();
        return repeat(word, 3 + (2 * memref.getRank()));
      })
      .Case([&](UnrankedMemRefType memref) {
        return getAddressSpace(memref) ? repeat(word, 2) : List();
      })
      .Case([&](gpu::MMAMatrixType matrix) {
        return repeat(convertMMAToLLVMType(matrix), 1);
      })
      .Case([&](nvgpu::DeviceAsyncTokenType) { return only(b.getI32Type()); })
      .Case([&](nvgpu::MBarrierGroupType) { return repeat(word, 5); })
      .Case([&](nvgpu::WarpgroupAccumulatorType accumulator) {
        VectorType matrix = accumulator.getFragmented();
        return repeat(matrix.getElementType(), matrix.getNumElements() / 128);
      })
      .Default([&](Type) {
        return isa<MGPUDialect>(type.getDialect()) || isTileType(type)
                   ? only(type)
                   : List();
      });
}

static std::optional<Layout> getLayout(Type type, int depth) {
  constexpr int maxDepth = 16;
  constexpr int64_t maxBytes = int64_t{1} << 40;
  auto ofBits = [](int64_t bits) {
    auto bytes = static_cast<int64_t>(
        llvm::PowerOf2Ceil(llvm::divideCeil(std::max<int64_t>(bits, 1), 8)));
    return Layout{bytes, bytes};
  };
  auto ofArray = [&](Type element, uint64_t count) -> std::optional<Layout> {
    std::optional<Layout> one = getLayout(element, depth + 1);
    if (!one ||
        llvm::SaturatingMultiply<uint64_t>(one->bytes, count) > maxBytes)
      return std::nullopt;
    return Layout{one->bytes * static_cast<int64_t>(count), one->alignment};
  };
  auto getBits = [](Type scalar) -> int64_t {
    return scalar.isIntOrFloat() ? scalar.getIntOrFloatBitWidth() : 64;
  };
  if (depth > maxDepth)
    return std::nullopt;
  if (isa<IntegerType, FloatType, IndexType, LLVM::LLVMPointerType>(type))
    return ofBits(getBits(type));
  if (auto complex = dyn_cast<ComplexType>(type))
    return ofArray(complex.getElementType(), 2);
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return ofArray(array.getElementType(), array.getNumElements());
  if (auto vector = dyn_cast<VectorType>(type)) {
    if (vector.getRank() > 1)
      return ofArray(VectorType::Builder(vector).dropDim(0),
                     vector.getDimSize(0));
    if (vector.isScalable() || vector.getNumElements() > maxScalars)
      return std::nullopt;
    return ofBits(vector.getNumElements() * getBits(vector.getElementType()));
  }
  auto record = dyn_cast<LLVM::LLVMStructType>(type);
  if (!record || record.isOpaque())
    return std::nullopt;
  Layout whole;
  for (Type field : record.getBody()) {
    std::optional<Layout> part = getLayout(field, depth + 1);
    if (!part || whole.bytes > maxBytes)
      return std::nullopt;
    int64_t alignment = record.isPacked() ? 1 : part->alignment;
    whole.offsets.push_back(llvm::alignTo(whole.bytes, alignment));
    whole.bytes = whole.offsets.back() + part->bytes;
    whole.alignment = std::max(whole.alignment, alignment);
  }
  whole.bytes = llvm::alignTo(whole.bytes, whole.alignment);
  return whole;
}

std::optional<Layout> Layout::get(Type type) { return getLayout(type, 0); }

int64_t mgpu::countBytesOnGpu(Type type) {
  return Layout::get(type).value_or(Layout()).bytes;
}
