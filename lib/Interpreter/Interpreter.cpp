//===- Interpreter.cpp - Compiles and runs a program ----------------------===//

#include "mgpu/Interpreter/Interpreter.h"

#include "Jit.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Runtime/Session.h"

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
  Compiler(const Entry &entry, Run &run)
      : module(entry.function->getParentOfType<ModuleOp>().clone()),
        entryName(SymbolTable::getSymbolName(entry.function).str()), run(run) {}

  std::optional<CompiledFunction> compile();

  std::vector<rt::Finding> obstacles;

private:
  void addObstacle(Location loc, std::string message);
  LogicalResult keepOnlyWhatRuns();
  LogicalResult lower();
  LogicalResult runPasses(function_ref<void(PassManager &)> populate);

  OwningOpRef<ModuleOp> module;
  std::string entryName;
  Run &run;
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
                       static_cast<rt::Site>(run.sites.size()),
                       std::move(message)});
  run.sites.push_back(loc);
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
  run.sites.clear();
  for (Attribute site : cast<ArrayAttr>((*module)->removeAttr(sitesAttrName)))
    run.sites.emplace_back(cast<LocationAttr>(site));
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
    addObstacle(run.entryLocation, reason);
  return std::nullopt;
}

static std::vector<rt::Array> call(const CompiledFunction &function,
                                   const Entry &entry,
                                   ArrayRef<rt::Array> arguments,
                                   MgpuiContext *host) {
  std::vector<MgpuiRef> refs(arguments.size());
  std::vector<void *> addresses = {static_cast<void *>(&host)};
  for (auto [parameter, array, ref] :
       llvm::zip(entry.arguments, arguments, refs)) {
    bool isBuffer = isa<MemRefType>(parameter.type);
    if (isBuffer)
      ref = rt::importArray(host, parameter.name, array);
    addresses.push_back(isBuffer ? static_cast<void *>(&ref)
                                 : array.data.get());
  }
  std::vector<MgpuiRef> resultRefs(entry.numResults);
  addresses.push_back(resultRefs.data());
  function(addresses.data());
  std::vector<rt::Array> results;
  results.reserve(resultRefs.size());
  for (MgpuiRef ref : resultRefs)
    results.push_back(rt::exportArray(host, ref));
  return results;
}

Run mgpu::interpret(const Entry &entry, ArrayRef<rt::Array> arguments,
                    const rt::Options &options) {
  DialectRegistry translations;
  registerTranslations(translations);
  entry.function->getContext()->appendDialectRegistry(translations);

  Run run{.entryLocation = entry.function->getLoc()};
  Compiler compiler(entry, run);
  std::optional<CompiledFunction> function = compiler.compile();
  if (!function) {
    run.outcome = rt::judge(std::move(compiler.obstacles),
                            rt::Check::NotModelled, options.severities);
    return run;
  }
  run.outcome = rt::run(options, [&](MgpuiContext *host) {
    run.results = call(*function, entry, arguments, host);
  });
  return run;
}
