//===- Trial.h - Runs modules on one set of inputs --------------*- C++ -*-===//

#ifndef MGPU_LIB_PIPELINE_TRIAL_H
#define MGPU_LIB_PIPELINE_TRIAL_H

#include "Settings.h"
#include "mgpu/Interpreter/Interpreter.h"
#include "mgpu/Pipeline/Checks.h"

namespace mgpu {

struct Observation {
  /// Returns the line that ends a run of mgpu-opt.
  std::string summarize() const;

  Run run;
  /// As the run has left them.
  std::vector<rt::Array> arguments;
  std::string printed;
};

class Trial {
public:
  static llvm::Expected<Trial> create(const CheckOptions &options);

  /// Fails if the module cannot take the inputs.
  llvm::Expected<Observation> run(mlir::ModuleOp module);

  /// Empty until a module has taken them.
  llvm::ArrayRef<rt::Array> getInputs() const { return settings.call.inputs; }

private:
  std::string entryName;
  Settings settings;
  /// Those of the first run that had results.
  std::vector<rt::Shape> resultShapes;
};

} // namespace mgpu

#endif // MGPU_LIB_PIPELINE_TRIAL_H
