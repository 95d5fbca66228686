//===- Callee.cpp - Chooses the function or kernel to run -----------------===//

#include "Callee.h"

#include "Errors.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Threading.h"

using namespace mlir;
using namespace mgpu;

llvm::Error mgpu::catchErrors(MLIRContext *context, function_ref<void()> work) {
  std::string text;
  ScopedDiagnosticHandler handler(context, [&, thread = llvm::get_threadid()](
                                               Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Error ||
        thread != llvm::get_threadid())
      return failure();
    if (!text.empty())
      return success();
    if (auto at = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      text = llvm::formatv("{0}:{1}:{2}: ", at.getFilename().getValue(),
                           at.getLine(), at.getColumn());
    text += diagnostic.str();
    return success();
  });
  work();
  return text.empty() ? llvm::Error::success() : llvm::createStringError(text);
}

static bool isKernelFunction(Operation *op) {
  auto lowered = dyn_cast<LLVM::LLVMFuncOp>(op);
  return op->hasAttr("gpu.kernel") || op->hasAttr("nvvm.kernel") ||
         (lowered && lowered.getCConv() == LLVM::CConv::PTX_Kernel);
}

static void addKernels(Operation *table, std::vector<Callee> &kernels) {
  for (Operation &op : table->getRegion(0).getOps()) {
    auto function = dyn_cast<FunctionOpInterface>(op);
    if (function && !function.isExternal() && isKernelFunction(&op))
      kernels.push_back({&op, function.getName().str(), true});
    else if (op.getName().getStringRef() == "gpu.module")
      addKernels(&op, kernels);
    for (std::string &name :
         listPtxKernels(&op).value_or(SmallVector<std::string>()))
      kernels.push_back({&op, std::move(name), true});
  }
}

/// Returns the name that C++ gives a function, without its parameters.
static std::string getSourceName(const std::string &symbol) {
  llvm::ItaniumPartialDemangler parts;
  if (parts.partialDemangle(symbol.c_str()) || !parts.isFunction())
    return symbol;
  std::unique_ptr<char, decltype(&std::free)> name(
      parts.getFunctionName(nullptr, nullptr), std::free);
  return name.get();
}

static std::string listNames(ArrayRef<Callee> callees) {
  constexpr size_t mostNames = 20;
  SmallVector<StringRef> names;
  for (const Callee &callee : callees.take_front(mostNames))
    names.push_back(callee.name);
  return llvm::join(names, ", ") + (callees.size() > mostNames ? ", ..." : "");
}

static llvm::Expected<Callee> findKernel(ModuleOp module, StringRef name,
                                         bool hasLaunch) {
  std::vector<Callee> kernels, named;
  if (llvm::Error error = catchErrors(module.getContext(),
                                      [&] { addKernels(module, kernels); }))
    return error;
  for (const Callee &kernel : kernels) {
    Operation *holder = isa<FunctionOpInterface>(kernel.op)
                            ? kernel.op->getParentOp()
                            : kernel.op;
    auto prefix = holder->getAttrOfType<StringAttr>("sym_name");
    if (name.empty() || name == kernel.name ||
        name == getSourceName(kernel.name) ||
        (prefix && name == prefix.str() + "::" + kernel.name))
      named.push_back(kernel);
  }
  if (named.size() == 1)
    return named.front();
  if (kernels.empty() && hasLaunch)
    return makeError("a launch is described, but the input has no kernel that "
                     "can run by itself");
  if (kernels.empty() && name.empty())
    return makeError("the input has no public function to run, and no kernel");
  if (kernels.empty())
    return makeError("the input defines no function '{0}'", name);
  if (named.empty())
    return makeError("the input defines no function '{0}'; its kernels are {1}",
                     name, listNames(kernels));
  return makeError("the input has several kernels; choose one of {0} with "
                   "--entry{1}",
                   listNames(named),
                   named[0].name == named[1].name ? ", as MODULE::KERNEL" : "");
}

llvm::Expected<Callee> Callee::find(ModuleOp module, StringRef name,
                                    bool wantsKernel) {
  std::vector<Callee> functions;
  bool hasKernels = false;
  for (auto function : module.getOps<FunctionOpInterface>()) {
    hasKernels |= isKernelFunction(function);
    if (function.isExternal() || isKernelFunction(function) || wantsKernel)
      continue;
    Callee callee{function, function.getName().str(), false};
    if (callee.name == (name.empty() ? "main" : name))
      return callee;
    auto lowered = dyn_cast<LLVM::LLVMFuncOp>(*function);
    // A lowering keeps a function private by this attribute, and gives a public
    // one a second interface.
    if (name.empty() &&
        function.getVisibility() == SymbolTable::Visibility::Public &&
        (!lowered || (lowered.getLinkage() == LLVM::Linkage::External &&
                      !function.getName().starts_with("_mlir_ciface_"))))
      functions.push_back(std::move(callee));
  }
  // Beside kernels, those are the functions that they call.
  if (functions.empty() || hasKernels)
    return findKernel(module, name, wantsKernel);
  if (functions.size() == 1)
    return functions.front();
  return makeError("the input has no 'main'; choose one of {0} with --entry",
                   listNames(functions));
}

std::string mgpu::formatSignature(FunctionOpInterface function, bool isKernel) {
  SmallVector<std::string> parameters;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    auto name = function.getArgAttrOfType<StringAttr>(
        index, MGPUDialect::bufferNameAttr);
    auto held = function.getArgAttrOfType<TypeAttr>(index, "llvm.byval");
    parameters.push_back((name ? name.str() + ": " : "") +
                         debugString(held ? held.getValue() : type));
  }
  std::string text =
      llvm::formatv("{0} {1}({2})", isKernel ? "kernel" : "function",
                    function.getName(), llvm::join(parameters, ", "));
  for (StringRef bound : {"known_block_size", "gpu.known_block_size",
                          "nvvm.reqntid", "nvvm.maxntid", "nvvm.cluster_dim"})
    if (auto sizes = function->getAttrOfType<DenseI32ArrayAttr>(bound))
      text += llvm::formatv(" {0}({1:$[,]})", bound,
                            llvm::iterator_range(sizes.asArrayRef()));
  return text;
}
