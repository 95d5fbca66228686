//===- Binaries.cpp - Opens the PTX in a gpu.binary -----------------------===//

#include "NVVMToMGPU/Importer.h"
#include "NVVMToMGPU/NVVMToMGPU.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mgpu;

/// Takes the one that a launch would, or else any that is PTX.
static gpu::ObjectAttr findAssembly(gpu::BinaryOp binary) {
  Attribute choice;
  if (auto handler = dyn_cast_if_present<gpu::SelectObjectAttr>(
          binary.getOffloadingHandlerAttr()))
    choice = handler.getTarget();
  auto number = dyn_cast_if_present<IntegerAttr>(choice);
  gpu::ObjectAttr found;
  for (auto [index, object] :
       llvm::enumerate(binary.getObjects().getAsRange<gpu::ObjectAttr>()))
    if (object.getFormat() == gpu::CompilationTarget::Assembly &&
        isa<NVVM::NVVMTargetAttr>(object.getTarget()) &&
        (!found || object.getTarget() == choice ||
         (number && number.getValue() == index)))
      found = object;
  return found;
}

static std::string getPtxName(gpu::BinaryOp binary) {
  auto file = binary.getLoc()->findInstanceOf<FileLineColLoc>();
  return file && binary->hasAttr(ptxFileAttrName)
             ? file.getFilename().str()
             : "@" + binary.getName().str();
}

void mgpu::forEachEmbeddedPtx(
    ModuleOp module, function_ref<void(const std::string &, StringRef)> visit) {
  for (auto binary : module.getOps<gpu::BinaryOp>())
    if (gpu::ObjectAttr object = findAssembly(binary);
        object && !binary->hasAttr(ptxFileAttrName))
      visit(getPtxName(binary), object.getObject());
}

static Location locateIn(gpu::BinaryOp binary, ptx::Position position) {
  return FileLineColLoc::get(binary.getContext(), getPtxName(binary),
                             position.line, position.column);
}

static std::optional<ptx::Module> parseAssembly(gpu::BinaryOp binary) {
  ptx::Error error;
  std::optional<ptx::Module> module =
      ptx::parseModule(findAssembly(binary).getObject().getValue(), error);
  if (!module)
    emitError(locateIn(binary, error.position), "malformed PTX: ")
        << error.reason;
  return module;
}

FailureOr<SmallVector<std::string>> mgpu::listPtxKernels(Operation *op) {
  SmallVector<std::string> names;
  auto binary = dyn_cast<gpu::BinaryOp>(op);
  if (!binary || !findAssembly(binary))
    return names;
  std::optional<ptx::Module> module = parseAssembly(binary);
  if (!module)
    return failure();
  for (const ptx::Function &function : module->functions)
    if (function.isKernel && function.isDefined)
      names.push_back(function.name);
  return names;
}

static LogicalResult importBinary(gpu::BinaryOp binary,
                                  ArrayRef<StringRef> kernels) {
  std::optional<ptx::Module> module = parseAssembly(binary);
  if (!module)
    return failure();
  OpBuilder b(binary);
  auto imported = gpu::GPUModuleOp::create(
      b, binary.getLoc(), binary.getName(),
      ArrayRef<Attribute>(NVVM::NVVMTargetAttr::get(
          b.getContext(), /*optLevel=*/2, "nvptx64-nvidia-cuda",
          module->target.empty() ? "sm_50" : module->target)));
  SymbolTable symbols(imported);
  PtxImporter importer(*module, symbols, [&](ptx::Position position) {
    return locateIn(binary, position);
  });
  for (StringRef kernel : kernels)
    importer.add(kernel);
  importer.finish();
  binary.erase();
  return success();
}

LogicalResult mgpu::importBinaries(ModuleOp module, StringRef also) {
  DenseMap<StringAttr, SetVector<StringRef>> launched;
  SmallVector<gpu::BinaryOp> binaries;
  module.walk([&](Operation *op) {
    if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
      launched[launch.getKernelModuleName()].insert(launch.getKernelName());
    if (auto binary = dyn_cast<gpu::BinaryOp>(op);
        binary && findAssembly(binary))
      binaries.push_back(binary);
  });
  if (!binaries.empty())
    loadLoweringDialects(*module.getContext());
  for (gpu::BinaryOp binary : binaries) {
    SetVector<StringRef> &kernels = launched[binary.getNameAttr()];
    kernels.insert(also);
    if (failed(importBinary(binary, kernels.getArrayRef())))
      return failure();
  }
  return success();
}

unsigned mgpu::getNamedCapability(Operation *op) {
  unsigned newest = 0;
  if (Attribute targets = op->getAttr("targets"))
    targets.walk([&](NVVM::NVVMTargetAttr target) {
      StringRef chip = target.getChip();
      unsigned number = 0;
      if (chip.consume_front("sm_") && !chip.consumeInteger(10, number))
        newest = std::max(newest, number);
    });
  return newest;
}
