//===- Plugin.cpp - The dialect and its passes, for mlir-opt --------------===//

#include "mgpu/Dialect/Dialect.h"
#include "mgpu/Pipeline/Checks.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {
      MLIR_PLUGIN_API_VERSION, "mgpu", MGPU_VERSION,
      [](DialectRegistry *registry) { registry->insert<mgpu::MGPUDialect>(); }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "mgpu", MGPU_VERSION,
          mgpu::registerAllMGPUPasses};
}
