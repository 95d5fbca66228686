//===- Dialect.cpp - Registration and generated op code -------------------===//

#include "mgpu/Dialect/Dialect.h"

#include "Bytecode.h"

#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mgpu;

#include "mgpu/Dialect/Dialect.cpp.inc"
#include "mgpu/Dialect/Enums.cpp.inc"

/// The type of a gather's or a scatter's rows follows from its matrix.
static ParseResult parseRowsType(OpAsmParser &, Type matrix, Type &rows) {
  rows = getRowsType(matrix);
  return success();
}

static void printRowsType(OpAsmPrinter &, Operation *, Type, Type) {}

#define GET_OP_CLASSES
#include "mgpu/Dialect/Ops.cpp.inc"

void MGPUDialect::initialize() {
  registerTypes();
  registerBytecode();
  addOperations<
#define GET_OP_LIST
#include "mgpu/Dialect/Ops.cpp.inc"
      >();
}

LogicalResult MGPUDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  if (attribute.getName() == bufferNameAttr &&
      !isa<StringAttr>(attribute.getValue()))
    return op->emitError() << "'" << bufferNameAttr << "' must be a string";
  return success();
}

LogicalResult MGPUDialect::verifyRegionArgAttribute(Operation *op,
                                                    unsigned regionIndex,
                                                    unsigned argIndex,
                                                    NamedAttribute attribute) {
  return verifyOperationAttribute(op, attribute);
}
