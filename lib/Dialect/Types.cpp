//===- Types.cpp - Ref and tile types -------------------------------------===//

#include "mgpu/Dialect/Dialect.h"

#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mgpu;

/// Far above any real tile, and low enough that byte counts cannot overflow.
static constexpr int64_t maxStaticElements = int64_t{1} << 36;

static ParseResult parseShape(AsmParser &parser, SmallVector<int64_t> &shape,
                              Type &elementType) {
  return failure(parser.parseDimensionList(shape) ||
                 parser.parseType(elementType));
}

static void printShape(AsmPrinter &printer, ArrayRef<int64_t> shape,
                       Type elementType) {
  if (!shape.empty()) {
    printer.printDimensionList(shape);
    printer << "x";
  }
  printer << elementType;
}

#define GET_TYPEDEF_CLASSES
#include "mgpu/Dialect/Types.cpp.inc"

void MGPUDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "mgpu/Dialect/Types.cpp.inc"
      >();
}

unsigned mgpu::getStorageBits(Type type) {
  if (type.isIndex())
    return 64;
  if (type.isSignlessInteger(1))
    return 8;
  if (auto integer = dyn_cast<IntegerType>(type)) {
    unsigned bits = integer.getWidth();
    bool known = llvm::is_contained({4U, 8U, 16U, 32U, 64U}, bits);
    return known && !integer.isSigned() ? bits : 0;
  }
  if (isa<Float6E2M3FNType, Float6E3M2FNType>(type))
    return 8;
  if (isa<Float4E2M1FNType, Float8E8M0FNUType, Float8E4M3FNType, Float8E5M2Type,
          Float16Type, BFloat16Type, Float32Type, Float64Type>(type))
    return type.getIntOrFloatBitWidth();
  return 0;
}

static bool hasModestSize(ArrayRef<int64_t> shape) {
  int64_t elements = 1;
  for (int64_t size : shape)
    if (size > 0 && llvm::MulOverflow(elements, size, elements))
      return false;
  return elements <= maxStaticElements;
}

bool mgpu::isTileType(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    if (!tensor.hasStaticShape() || tensor.getRank() > maxRefRank ||
        tensor.getEncoding() || !hasModestSize(tensor.getShape()))
      return false;
    type = tensor.getElementType();
  }
  return getStorageBits(type) != 0 && !type.isUnsignedInteger();
}

bool mgpu::isWordType(Type type) {
  return type.isIntOrFloat() && isTileType(type);
}

ArrayRef<int64_t> mgpu::getTileShape(Type tile) {
  auto tensor = dyn_cast<RankedTensorType>(tile);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

Type mgpu::getRowsType(Type matrix) {
  auto shared = dyn_cast<SmemType>(matrix);
  int64_t rows =
      shared && !shared.getShape().empty() ? shared.getShape()[0] : 1;
  return RankedTensorType::get({rows},
                               IntegerType::get(matrix.getContext(), 32));
}

bool mgpu::isCancelResponse(Type type) {
  return type ==
         RankedTensorType::get({4}, IntegerType::get(type.getContext(), 32));
}

Type mgpu::getMaskType(Type tile) {
  Type bit = IntegerType::get(tile.getContext(), 1);
  if (auto tensor = dyn_cast<RankedTensorType>(tile))
    return tensor.clone(bit);
  return bit;
}

LogicalResult GmemType::verify(function_ref<InFlightDiagnostic()> emitError,
                               ArrayRef<int64_t> shape, Type elementType) {
  if (getStorageBits(elementType) == 0)
    return emitError() << "a ref cannot hold elements of type " << elementType;
  if (std::ssize(shape) > maxRefRank)
    return emitError() << "a ref has at most " << maxRefRank
                       << " dimensions, found " << shape.size();
  if (!hasModestSize(shape))
    return emitError() << "a ref type has at most " << maxStaticElements
                       << " elements";
  return success();
}

LogicalResult SmemType::verify(function_ref<InFlightDiagnostic()> emitError,
                               ArrayRef<int64_t> shape, Type elementType) {
  if (llvm::any_of(shape, [](int64_t size) { return size <= 0; }))
    return emitError() << "sizes must be static and positive";
  return GmemType::verify(emitError, shape, elementType);
}

LogicalResult RegsType::verify(function_ref<InFlightDiagnostic()> emitError,
                               ArrayRef<int64_t> shape, Type elementType) {
  if (shape.size() != 2)
    return emitError() << "registers hold a matrix, found rank "
                       << shape.size();
  return SmemType::verify(emitError, shape, elementType);
}

LogicalResult TmemType::verify(function_ref<InFlightDiagnostic()> emitError,
                               ArrayRef<int64_t> shape, Type elementType) {
  if (shape.size() != 2)
    return emitError() << "tensor memory holds a matrix, found rank "
                       << shape.size();
  if (getStorageBits(elementType) > 32)
    return emitError() << "a cell of tensor memory cannot hold " << elementType;
  return SmemType::verify(emitError, shape, elementType);
}
