#include "NVVMToMGPU/NVVMToMGPU.h"

mlir::LogicalResult mgpu::lowerNVVMToPTX(mlir::Operation *) {
  return mlir::success();
}
