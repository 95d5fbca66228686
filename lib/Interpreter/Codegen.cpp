//===- Codegen.cpp - An object file for a lowered module ------------------===//

#include "Codegen.h"

#include "Jit.h"
#include "WarpCompiler.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;
using namespace mgpu;

void mgpu::registerTranslations(mlir::DialectRegistry &registry) {
  mlir::registerBuiltinDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
}

static Expected<std::unique_ptr<TargetMachine>> createMachine(const Cpu &cpu) {
  initializeHostTarget();
  return orc::JITTargetMachineBuilder(Triple(sys::getProcessTriple()))
      .setCPU(cpu.name)
      .setFeatures(cpu.features)
      .setRelocationModel(Reloc::PIC_)
      .setCodeModel(CodeModel::Small)
      .createTargetMachine();
}

/// Adds the function that `CompiledFunction` calls, and hides all others.
static void exportOnly(Function &entry) {
  Module &module = *entry.getParent();
  for (GlobalValue &value : module.global_values())
    if (!value.isDeclaration())
      value.setLinkage(GlobalValue::InternalLinkage);
  IRBuilder<> b(module.getContext());
  Function *wrapper = Function::Create(
      FunctionType::get(b.getVoidTy(), b.getPtrTy(), /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, CompiledFunction::symbol, module);
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "", wrapper));
  auto getAddress = [&](unsigned index) {
    return b.CreateLoad(
        b.getPtrTy(),
        b.CreateConstGEP1_32(b.getPtrTy(), wrapper->getArg(0), index));
  };
  SmallVector<Value *> arguments;
  for (Argument &argument : entry.args())
    arguments.push_back(
        b.CreateLoad(argument.getType(), getAddress(argument.getArgNo())));
  Value *results = b.CreateCall(&entry, arguments);
  if (!results->getType()->isVoidTy())
    b.CreateStore(results, getAddress(entry.arg_size()));
  b.CreateRetVoid();
}

static Error optimize(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraph;
  ModuleAnalysisManager modules;
  PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  // Each of these takes linear time, and leaves the blocks in their order.
  FunctionPassManager forLanes;
  cantFail(builder.parsePassPipeline(
      forLanes, "sroa<preserve-cfg>,early-cse,loop-mssa(licm),dce"));
  for (Function &kernel : module)
    if (kernel.getName().starts_with(laneKernelPrefix))
      if (Error error = compileForWarps(kernel, [&](Function &function) {
            forLanes.run(function, functions);
          }))
        return error;
  lowerHostInstructions(module);
  loops.clear();
  functions.clear();

  // Intel's tuning keeps to 256 bits, for programs that seldom use vectors.
  for (Function &function : module)
    if (!function.isDeclaration())
      function.addFnAttr("prefer-vector-width", "512");
  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, "globaldce,default<O2>"));
  passes.run(module, modules);
  return Error::success();
}

/// Keeps the largest frame in `bytes` while code is emitted. LLVM tells the
/// size of a frame only in a warning.
static void measureFrames(Module &module, uint64_t &bytes) {
  struct Handler : DiagnosticHandler {
    explicit Handler(uint64_t &bytes) : bytes(bytes) {}
    bool handleDiagnostics(const DiagnosticInfo &info) override {
      const auto *frame = dyn_cast<DiagnosticInfoResourceLimit>(&info);
      if (frame)
        bytes = std::max(bytes, frame->getResourceSize());
      return frame != nullptr;
    }
    uint64_t &bytes;
  };
  for (Function &function : module)
    if (!function.isDeclaration())
      function.addFnAttr("warn-stack-size", "0");
  module.getContext().setDiagnosticHandler(std::make_unique<Handler>(bytes));
}

Expected<Object> mgpu::emitObject(mlir::Operation *module, StringRef name,
                                  const Cpu &cpu) {
  Expected<std::unique_ptr<TargetMachine>> machine = createMachine(cpu);
  if (!machine)
    return machine.takeError();
  LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<Module> code = mlir::translateModuleToLLVMIR(module, context);
  if (!code)
    return createStringError("it cannot be translated to LLVM");
  code->setDataLayout((*machine)->createDataLayout());
  code->setTargetTriple((*machine)->getTargetTriple());
  exportOnly(*code->getFunction(name));
  if (Error error = optimize(*code, **machine))
    return error;

  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  if ((*machine)->addPassesToEmitFile(passes, stream, nullptr,
                                      CodeGenFileType::ObjectFile))
    return createStringError("LLVM cannot write object files for this CPU");
  uint64_t frameBytes = 0;
  measureFrames(*code, frameBytes);
  passes.run(*code);
  return Object{std::string(object), frameBytes};
}
