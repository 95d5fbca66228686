//===- Jit.cpp - Machine code for a lowered module ------------------------===//

#include "Jit.h"

#include "mgpu/Runtime/ABI.h"

#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/ExecutionEngine/OptUtils.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/ExecutionEngine/Orc/Mangling.h"
#include "llvm/Support/TargetSelect.h"

#include <bit>
#include <mutex>

using namespace llvm;
using namespace mgpu;

void mgpu::registerTranslations(mlir::DialectRegistry &registry) {
  mlir::registerBuiltinDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
}

/// On a CPU without bf16 instructions, LLVM carries a bf16 through a loop or a
/// branch as an f32, and calls this to get it back. So nothing needs rounding.
/// The result is the low half of a float register.
static float narrowToBF16(float wide) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(wide) >> 16);
}

static orc::SymbolMap getRuntimeSymbols(orc::MangleAndInterner intern) {
  orc::SymbolMap symbols;
#define MGPUI_FUNCTION(result, name, ...)                                      \
  symbols[intern(#name)] = {orc::ExecutorAddr::fromPtr(&(name)),               \
                            JITSymbolFlags::Exported};
#include "mgpu/Runtime/ABI.def"
  symbols[intern("__truncsfbf2")] = {orc::ExecutorAddr::fromPtr(&narrowToBF16),
                                     JITSymbolFlags::Exported};
  return symbols;
}

static Expected<std::unique_ptr<TargetMachine>> createHostMachine() {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
  });
  Expected<orc::JITTargetMachineBuilder> builder =
      orc::JITTargetMachineBuilder::detectHost();
  if (!builder)
    return builder.takeError();
  return builder->createTargetMachine();
}

Expected<CompiledFunction> CompiledFunction::compile(mlir::ModuleOp module,
                                                     StringRef name) {
  Expected<std::unique_ptr<TargetMachine>> machine = createHostMachine();
  if (!machine)
    return machine.takeError();
  auto optimize = mlir::makeOptimizingTransformer(2, 0, machine->get());
  std::string wrapper = ("_mlir_" + name).str();
  auto transform = [&](Module *code) {
    // The engine wraps every function. This lets the unused wrappers go.
    for (Function &function : *code)
      if (!function.isDeclaration() && function.getName() != wrapper)
        function.setLinkage(GlobalValue::InternalLinkage);
    return optimize(code);
  };
  mlir::ExecutionEngineOptions options;
  options.transformer = transform;
  options.enableGDBNotificationListener = false;
  options.enablePerfNotificationListener = false;
  auto engine =
      mlir::ExecutionEngine::create(module, options, std::move(*machine));
  if (!engine)
    return engine.takeError();
  (*engine)->registerSymbols(getRuntimeSymbols);
  Expected<void (*)(void **)> function = (*engine)->lookupPacked(name);
  if (!function)
    return function.takeError();
  CompiledFunction compiled;
  compiled.engine = std::move(*engine);
  compiled.function = *function;
  return compiled;
}
