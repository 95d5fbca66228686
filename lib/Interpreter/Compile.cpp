//===- Compile.cpp - From a program to machine code -----------------------===//

#include "Compile.h"

#include "CodeCache.h"
#include "Codegen.h"
#include "Targets.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Interpreter/Source.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mgpu;

void mgpu::getInterpreterDialects(DialectRegistry &registry) {
  OpPassManager passes;
  passes.addPass(createConvertGPUToMGPU());
  passes.addPass(createConvertMGPUToRuntime());
  buildRuntimeToLLVMPipeline(passes);
  passes.getDependentDialects(registry);
  registerTranslations(registry);
}

namespace {
/// Lowers a copy of a program. Whatever stands in the way becomes a finding.
class Compiler {
public:
  Compiler(const Entry &entry, Mode mode)
      : mode(mode), module(entry.function->getParentOfType<ModuleOp>().clone()),
        entryName(SymbolTable::getSymbolName(entry.function).str()),
        entryLocation(entry.function->getLoc()) {
    skippedArguments.resize(entry.arguments.size());
  }

  std::optional<CompiledFunction> compile(const Cpu &cpu);

  Object object;
  std::vector<rt::Finding> obstacles;
  std::vector<Location> sites;
  std::vector<bool> skippedArguments;
  Unmet unmet;

private:
  void addObstacle(Location loc, std::string message);
  LogicalResult keepOnlyWhatRuns();
  LogicalResult lower();
  LogicalResult runPasses(function_ref<void(PassManager &)> populate);

  Mode mode;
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
  if (needsScalars(*module) && failed(runPasses([](PassManager &passes) {
        passes.addPass(createConvertGPUToMGPU());
      })))
    return failure();
  unmet = findUnmet(module->lookupSymbol(entryName));
  findUnsupportedOps(*module, [&](Operation *op, const std::string &reason) {
    addObstacle(op->getLoc(), reason);
  });
  if (!obstacles.empty() || failed(runPasses([&](PassManager &passes) {
        passes.addPass(
            createConvertMGPUToRuntime({mode.syncOnly, mode.stopsAtNaN}));
      })))
    return failure();
  auto entry = module->lookupSymbol<func::FuncOp>(entryName);
  // The context has become the first argument.
  for (unsigned index = 1; index < entry.getNumArguments(); ++index)
    skippedArguments[index - 1] =
        entry.removeArgAttr(index, skippedAttrName) != nullptr;
  sites.clear();
  for (Attribute site : cast<ArrayAttr>((*module)->removeAttr(sitesAttrName)))
    sites.emplace_back(cast<LocationAttr>(site));
  return runPasses([](PassManager &passes) {
    buildRuntimeToLLVMPipeline(passes);
    // The scopes of imported code no longer fit its functions.
    passes.addPass(createStripDebugInfoPass());
  });
}

std::optional<CompiledFunction> Compiler::compile(const Cpu &cpu) {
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
    std::optional<CompiledFunction> compiled;
    llvm::Error error = emitObject(*module, entryName, cpu).moveInto(object);
    if (!error)
      error = CompiledFunction::load(object.bytes).moveInto(compiled);
    if (!error)
      return compiled;
    reason += ": " + llvm::toString(std::move(error));
  }
  if (obstacles.empty())
    addObstacle(entryLocation, reason);
  return std::nullopt;
}

namespace {
/// What the cache knows a program by.
struct Identity {
  Identity(const Entry &entry, Mode mode);

  /// Returns the position of each site in `locations`, if all are there.
  std::optional<std::vector<uint32_t>> find(ArrayRef<Location> sites) const;

  /// Empty if the program cannot be written down.
  std::string bytes;
  /// Programs with the same bytes have theirs at the same positions.
  llvm::MapVector<Location, uint32_t> locations;
};
} // namespace

Identity::Identity(const Entry &entry, Mode mode) {
  static_assert(std::has_unique_object_representations_v<Mode>);
  llvm::raw_string_ostream stream(bytes);
  stream.write(reinterpret_cast<const char *>(&mode), sizeof mode);
  StringRef name = SymbolTable::getSymbolName(entry.function);
  stream << name.size() << ':' << name;
  auto module = entry.function->getParentOfType<ModuleOp>();
  // Opaque locations can differ and yet be written alike.
  auto add = [&](Location loc) {
    stream << locations.try_emplace(loc, locations.size()).first->second << ',';
  };
  add(UnknownLoc::get(module.getContext()));
  module.walk([&](Operation *op) { add(op->getLoc()); });
  module.walk([&](Block *block) {
    for (BlockArgument argument : block->getArguments())
      add(argument.getLoc());
  });
  // Text would depend on the flags that elide large constants.
  if (failed(writeBytecodeToFile(module, stream)))
    bytes.clear();
}

std::optional<std::vector<uint32_t>>
Identity::find(ArrayRef<Location> sites) const {
  std::vector<uint32_t> positions;
  for (Location site : sites) {
    if (!locations.contains(site))
      return std::nullopt;
    positions.push_back(locations.lookup(site));
  }
  return positions;
}

static Compilation compile(const Entry &entry, Mode mode) {
  llvm::Expected<Environment> environment = Environment::read();
  if (!environment)
    return {.obstacles = {{rt::Check::NotModelled, 0,
                           llvm::toString(environment.takeError())}},
            .sites = {entry.function->getLoc()},
            .skippedArguments = std::vector<bool>(entry.arguments.size())};
  Identity identity(entry, mode);
  CacheSlot slot(*environment, identity.bytes);
  if (std::optional<Code> code = slot.find()) {
    std::vector<Location> sites;
    for (uint32_t position : code->sites)
      sites.push_back(identity.locations.begin()[position].first);
    return {code->function,   {},
            std::move(sites), code->skippedArguments,
            code->frameBytes, code->unmet};
  }

  DialectRegistry translations;
  registerTranslations(translations);
  entry.function->getContext()->appendDialectRegistry(translations);
  Compiler compiler(entry, mode);
  std::optional<CompiledFunction> function = compiler.compile(environment->cpu);
  rt::FindingsByArch unmet = compiler.unmet.renumber(compiler.sites);
  std::optional<std::vector<uint32_t>> sites = identity.find(compiler.sites);
  if (function && sites && !identity.bytes.empty())
    slot.fill({*function, std::move(*sites), compiler.skippedArguments,
               compiler.object.frameBytes, unmet},
              compiler.object.bytes);
  return {std::move(function),        std::move(compiler.obstacles),
          std::move(compiler.sites),  std::move(compiler.skippedArguments),
          compiler.object.frameBytes, std::move(unmet)};
}

const Compilation &Compilations::get(const Entry &entry, Mode mode) {
  std::scoped_lock lock(irMutex);
  auto known = byMode.find(mode);
  if (known == byMode.end())
    runOnDeepStack(
        [&] { known = byMode.emplace(mode, compile(entry, mode)).first; });
  return known->second;
}
