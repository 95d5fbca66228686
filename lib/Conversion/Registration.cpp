//===- Registration.cpp - The dialects that a program needs ---------------===//

#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"

void mgpu::registerDialects(mlir::DialectRegistry &registry) {
  // With every upstream dialect known, an op that is not modelled is reported
  // as such, and not as a parse error. Only the ones in use are ever loaded.
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  // A pipeline that ends in PTX needs these.
  mlir::registerAllGPUToLLVMIRTranslations(registry);
  registry.insert<MGPUDialect>();
}
