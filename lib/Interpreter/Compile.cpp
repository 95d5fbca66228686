//===- Compile.cpp - From a program to machine code -----------------------===//

#include "Compile.h"

#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mgpu;

void mgpu::getInterpreterDialects(DialectRegistry &registry) {
  OpPassManager passes;
  passes.addPass(createConvertMGPUToRuntime());
  buildRuntimeToLLVMPipeline(passes);
  passes.getDependentDialects(registry);
  registerTranslations(registry);
}

namespace {
/// Lowers a copy of a program. Whatever stands in the way becomes a finding.
class Compiler {
public:
  explicit Compiler(const Entry &entry)
      : module(entry.function->getParentOfType<ModuleOp>().clone()),
        entryName(SymbolTable::getSymbolName(entry.function).str()),
        entryLocation(entry.function->getLoc()) {}

  std::optional<CompiledFunction> compile();

  std::vector<rt::Finding> obstacles;
  std::vector<Location> sites;

private:
  void addObstacle(Location loc, std::string message);
  LogicalResult keepOnlyWhatRuns();
  LogicalResult lower();
  LogicalResult runPasses(function_ref<void(PassManager &)> populate);

  OwningOpRef<ModuleOp> module;
  std::string entryName;
  Location entryLocation;
};
} // namespace

void Compiler::addObstacle(Location loc, std::string message) {
  for (rt::Finding &known : obstacles) {
    if (known.message == message) {
      ++known.count;
      return;
    }
  }
  obstacles.push_back({rt::Check::NotModelled,
                       static_cast<rt::Site>(sites.size()),
                       std::move(message)});
  sites.push_back(loc);
}

LogicalResult Compiler::runPasses(function_ref<void(PassManager &)> populate) {
  PassManager passes(module->getContext());
  populate(passes);
  return passes.run(*module);
}

LogicalResult Compiler::keepOnlyWhatRuns() {
  // The prefix keeps a function called `expf` from standing in for libm's.
  SymbolTableCollection tables;
  SymbolUserMap users(tables, *module);
  for (auto function : module->getOps<func::FuncOp>()) {
    if (function.getName() != entryName)
      function.setPrivate();
    else
      function.setPublic();
    if (function.isExternal())
      continue;
    auto name =
        StringAttr::get(module->getContext(), "program." + function.getName());
    users.replaceAllUsesWith(function, name);
    function.setName(name);
  }
  entryName = "program." + entryName;
  return runPasses(
      [](PassManager &passes) { passes.addPass(createSymbolDCEPass()); });
}

LogicalResult Compiler::lower() {
  if (failed(keepOnlyWhatRuns()))
    return failure();
  findUnsupportedOps(*module, [&](Operation *op, const std::string &reason) {
    addObstacle(op->getLoc(), reason);
  });
  if (!obstacles.empty() || failed(runPasses([](PassManager &passes) {
        passes.addPass(createConvertMGPUToRuntime());
      })))
    return failure();
  sites.clear();
  for (Attribute site : cast<ArrayAttr>((*module)->removeAttr(sitesAttrName)))
    sites.emplace_back(cast<LocationAttr>(site));
  return runPasses(buildRuntimeToLLVMPipeline);
}

std::optional<CompiledFunction> Compiler::compile() {
  // Only this thread's errors are about this program.
  ScopedDiagnosticHandler handler(
      module->getContext(),
      [&, thread = llvm::get_threadid()](Diagnostic &diagnostic) {
        if (diagnostic.getSeverity() != DiagnosticSeverity::Error ||
            thread != llvm::get_threadid())
          return failure();
        addObstacle(diagnostic.getLocation(),
                    "cannot compile this: " + diagnostic.str());
        return success();
      });
  std::string reason = "cannot compile the program";
  if (succeeded(lower())) {
    llvm::Expected<CompiledFunction> compiled =
        CompiledFunction::compile(*module, entryName);
    if (compiled)
      return std::move(*compiled);
    reason += ": " + llvm::toString(compiled.takeError());
  }
  if (obstacles.empty())
    addObstacle(entryLocation, reason);
  return std::nullopt;
}

Compilation mgpu::compile(const Entry &entry) {
  DialectRegistry translations;
  registerTranslations(translations);
  entry.function->getContext()->appendDialectRegistry(translations);
  Compiler compiler(entry);
  return {compiler.compile(), std::move(compiler.obstacles),
          std::move(compiler.sites)};
}
