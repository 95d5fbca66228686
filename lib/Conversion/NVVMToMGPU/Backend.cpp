//===- Backend.cpp - Compiles LLVM IR to PTX ------------------------------===//

#include "NVVMToMGPU/Backend.h"

#include "mgpu/Conversion/Passes.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/AutoUpgrade.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/Threading.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

llvm::Error mgpu::runRecovering(llvm::function_ref<void()> work) {
  // The handlers are the process's.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::string reason;
  llvm::ScopedFatalErrorHandler handler(
      [](void *given, const char *text, bool) {
        if (auto *context = llvm::CrashRecoveryContext::GetCurrent()) {
          *static_cast<std::string *>(given) = text;
          context->HandleExit(1);
        }
      },
      &reason);
  llvm::CrashRecoveryContext::Enable();
  if (!llvm::CrashRecoveryContext().RunSafely(work) && reason.empty())
    reason = "it crashes";
  llvm::CrashRecoveryContext::Disable();
  return reason.empty() ? llvm::Error::success()
                        : llvm::createStringError(reason);
}

static const llvm::Target *findNvptx(const llvm::Triple &triple) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  std::string unused;
  return llvm::TargetRegistry::lookupTarget(triple, unused);
}

static void keepFirstError(const llvm::DiagnosticInfo *info, void *given) {
  auto &error = *static_cast<std::string *>(given);
  llvm::raw_string_ostream stream(error);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  if (error.empty() && info->getSeverity() == llvm::DS_Error)
    info->print(printer);
}

/// Sets `error` if it fails.
static void emitPtx(mlir::Operation *source, llvm::StringRef chip,
                    llvm::raw_pwrite_stream &out, std::string &error) {
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(keepFirstError, &error);
  std::unique_ptr<llvm::Module> module =
      mlir::translateModuleToLLVMIR(source, context, "op",
                                    /*disableVerification=*/true);
  if (!module) {
    error = error.empty() ? "it has no LLVM IR" : error;
    return;
  }
  // That also takes the names that other versions of LLVM give an intrinsic.
  for (llvm::Function &function : llvm::make_early_inc_range(*module))
    llvm::UpgradeCallsToIntrinsic(&function);
  for (llvm::Function &function : *module)
    if (function.isDeclaration() && !function.getIntrinsicID())
      error = "it has no such intrinsic";
  llvm::raw_string_ostream complaints(error);
  if (!error.empty() || llvm::verifyModule(*module, &complaints))
    return;
  llvm::Triple triple("nvptx64-nvidia-cuda");
  std::unique_ptr<llvm::TargetMachine> machine(
      findNvptx(triple)->createTargetMachine(triple, chip, "+ptx90", {}, {}));
  module->setTargetTriple(triple);
  module->setDataLayout(machine->createDataLayout());
  llvm::legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, out, nullptr,
                               llvm::CodeGenFileType::AssemblyFile);
  passes.run(*module);
}

llvm::Expected<std::string> mgpu::compileToPtx(mlir::Operation *module) {
  std::string error;
  mlir::ScopedDiagnosticHandler handler(
      module->getContext(),
      [&, thread = llvm::get_threadid()](mlir::Diagnostic &diagnostic) {
        bool isOwn = thread == llvm::get_threadid();
        if (isOwn && error.empty())
          error = diagnostic.str();
        return mlir::success(isOwn);
      });
  for (const char *chip :
       {"sm_80", "sm_89", "sm_90a", "sm_100a", "sm_103a", "sm_120a"}) {
    error.clear();
    llvm::SmallString<0> text;
    llvm::raw_svector_ostream out(text);
    std::string fatal =
        toString(runRecovering([&] { emitPtx(module, chip, out, error); }));
    if (error.empty() && fatal.empty())
      return std::string(text);
    error = error.empty() ? fatal : error;
  }
  // Later lines, and the nodes of a selection, have the host's addresses.
  llvm::StringRef reason = llvm::StringRef(error).split('\n').first;
  return llvm::createStringError(reason.starts_with("Cannot select")
                                     ? "no GPU has an instruction for it"
                                     : reason);
}
