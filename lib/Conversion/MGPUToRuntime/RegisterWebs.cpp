#include "MGPUToRuntime/Stages.h"

void mgpu::markRegisterWebs(mlir::ModuleOp) {}
