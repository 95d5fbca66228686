//===- Translation.cpp - Programs that are not MLIR -----------------------===//

#include "mgpu/Interpreter/Source.h"

#include "Errors.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Ptx/Module.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/AsmParserContext.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mgpu;
using llvm::MemoryBufferRef;

SourceFormat mgpu::getFormat(MemoryBufferRef source) {
  StringRef text = source.getBuffer(), name = source.getBufferIdentifier();
  if (llvm::isBitcode(text.bytes_begin(), text.bytes_end()) ||
      name.ends_with_insensitive(".bc"))
    return SourceFormat::LlvmBitcode;
  if (name.ends_with_insensitive(".ptx") || ptx::looksLikeModule(text))
    return SourceFormat::Ptx;
  // No MLIR starts with one of these.
  for (StringRef start :
       {";", "source_filename", "target ", "define ", "declare ", "@"})
    if (text.ltrim().starts_with(start))
      return SourceFormat::LlvmText;
  return name.ends_with_insensitive(".ll") ? SourceFormat::LlvmText
                                           : SourceFormat::Mlir;
}

static OwningOpRef<ModuleOp> wrapPtx(MemoryBufferRef source,
                                     MLIRContext &context) {
  context.loadDialect<gpu::GPUDialect, NVVM::NVVMDialect>();
  Location loc =
      FileLineColLoc::get(&context, source.getBufferIdentifier(), 1, 1);
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto b = OpBuilder::atBlockEnd(module->getBody());
  Attribute object = b.getAttr<gpu::ObjectAttr>(
      NVVM::NVVMTargetAttr::get(&context), gpu::CompilationTarget::Assembly,
      b.getStringAttr(source.getBuffer()), nullptr, nullptr);
  auto binary = gpu::BinaryOp::create(b, loc, "ptx", nullptr, ArrayRef(object));
  binary->setAttr(ptxFileAttrName, b.getUnitAttr());
  return succeeded(listPtxKernels(binary)) ? std::move(module) : nullptr;
}

/// Locates the instructions of a module without lines in its own text.
static void addLines(llvm::Module &module,
                     const llvm::AsmParserContext &places) {
  if (!module.debug_compile_units().empty())
    return;
  llvm::DIBuilder info(module);
  llvm::DIFile *file = info.createFile(module.getModuleIdentifier(), "");
  info.createCompileUnit(llvm::dwarf::DW_LANG_C, file, "", false, "", 0);
  for (llvm::Function &function : module) {
    std::optional<llvm::FileLocRange> start =
        places.getFunctionLocation(&function);
    if (function.isDeclaration() || !start)
      continue;
    unsigned line = start->Start.Line + 1;
    llvm::DISubprogram *scope = info.createFunction(
        file, function.getName(), "", file, line,
        info.createSubroutineType(info.getOrCreateTypeArray({})), line,
        llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
    function.setSubprogram(scope);
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
      // The parser may have replaced an instruction by another.
      std::optional<llvm::FileLocRange> at =
          places.getInstructionLocation(&instruction);
      line = at ? at->Start.Line + 1 : line;
      instruction.setDebugLoc(llvm::DILocation::get(
          module.getContext(), line, at ? at->Start.Col + 1 : 1, scope));
    }
  }
  info.finalize();
}

static std::unique_ptr<llvm::Module> readLlvm(MemoryBufferRef source,
                                              llvm::LLVMContext &llvm,
                                              MLIRContext &context) {
  auto refuse = [&](int line, int column, const Twine &reason) {
    emitError(FileLineColLoc::get(&context, source.getBufferIdentifier(), line,
                                  column),
              "malformed LLVM IR: " + reason);
    return nullptr;
  };
  std::unique_ptr<llvm::Module> module;
  llvm::AsmParserContext places;
  llvm::SMDiagnostic complaint;
  bool isText = getFormat(source) == SourceFormat::LlvmText;
  if (!isText) {
    if (llvm::Error error =
            llvm::parseBitcodeFile(source, llvm).moveInto(module))
      return refuse(0, 0, toString(std::move(error)));
  } else {
    module = llvm::parseAssembly(
        source, complaint, llvm, nullptr,
        [](StringRef, StringRef) { return std::nullopt; }, &places);
    if (!module)
      return refuse(complaint.getLineNo(), complaint.getColumnNo() + 1,
                    complaint.getMessage());
  }
  std::string flaws;
  llvm::raw_string_ostream stream(flaws);
  if (llvm::verifyModule(*module, &stream))
    return refuse(0, 0, StringRef(flaws).split('\n').first);
  if (isText)
    addLines(*module, places);
  return module;
}

namespace {
/// What MLIR's import does not keep of a kernel.
struct KernelTraits {
  NamedAttrList attributes;
  SmallVector<unsigned> gridConstants;
};
} // namespace

static KernelTraits readTraits(const llvm::Function &kernel, Builder &b) {
  KernelTraits traits;
  for (StringRef name : {"nvvm.maxntid", "nvvm.reqntid", "nvvm.cluster_dim",
                         "nvvm.maxnreg", "nvvm.maxclusterrank"}) {
    SmallVector<int32_t> sizes;
    for (StringRef size :
         llvm::split(kernel.getFnAttribute(name).getValueAsString(), ','))
      if (int32_t number = 0;
          !size.trim().getAsInteger(10, number) && number > 0)
        sizes.push_back(number);
    if (sizes.empty() || sizes.size() > 3)
      continue;
    if (name == "nvvm.maxclusterrank")
      traits.attributes.set("nvvm.cluster_max_blocks",
                            b.getI32IntegerAttr(sizes[0]));
    else if (name == "nvvm.maxnreg")
      traits.attributes.set(name, b.getI32IntegerAttr(sizes[0]));
    else
      traits.attributes.set(name, b.getDenseI32ArrayAttr(sizes));
  }
  if (kernel.hasFnAttribute("nvvm.blocksareclusters"))
    traits.attributes.set("nvvm.blocksareclusters", b.getUnitAttr());
  traits.attributes.set("nvvm.kernel", b.getUnitAttr());
  for (const llvm::Argument &parameter : kernel.args())
    if (parameter.hasAttribute("nvvm.grid_constant"))
      traits.gridConstants.push_back(parameter.getArgNo());
  return traits;
}

static OwningOpRef<ModuleOp> importLlvm(MemoryBufferRef source,
                                        MLIRContext &context) {
  llvm::LLVMContext llvm;
  std::unique_ptr<llvm::Module> read = readLlvm(source, llvm, context);
  if (!read)
    return nullptr;
  registerLLVMDialectImport(context);
  context.loadDialect<DLTIDialect, NVVM::NVVMDialect>();
  llvm::stripNonLineTableDebugInfo(*read);
  Builder b(&context);
  llvm::StringMap<KernelTraits> kernels;
  std::string chip;
  for (const llvm::Function &function : *read) {
    if (function.getCallingConv() != llvm::CallingConv::PTX_Kernel)
      continue;
    kernels[function.getName()] = readTraits(function, b);
    chip = function.getFnAttribute("target-cpu").getValueAsString();
  }
  OwningOpRef<ModuleOp> module = translateLLVMIRToModule(
      std::move(read), &context, /*emitExpensiveWarnings=*/false,
      /*dropDICompositeTypeElements=*/true);
  if (!module)
    return nullptr;
  for (auto function : module->getOps<LLVM::LLVMFuncOp>()) {
    KernelTraits traits = kernels.lookup(function.getName());
    for (NamedAttribute attribute : traits.attributes)
      function->setAttr(attribute.getName(), attribute.getValue());
    for (unsigned index : traits.gridConstants)
      function.setArgAttr(index, "nvvm.grid_constant", b.getUnitAttr());
  }
  if (!chip.empty())
    (*module)->setAttr("mgpu.targets", b.getArrayAttr(NVVM::NVVMTargetAttr::get(
                                           &context, /*optLevel=*/2,
                                           "nvptx64-nvidia-cuda", chip)));
  return module;
}

std::unique_ptr<llvm::MemoryBuffer>
mgpu::translateToMlir(std::unique_ptr<llvm::MemoryBuffer> source,
                      function_ref<void(Diagnostic &)> complain) {
  SourceFormat format = getFormat(*source);
  if (format == SourceFormat::Mlir)
    return source;
  MLIRContext context(MLIRContext::Threading::DISABLED);
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      complain(diagnostic);
  });
  OwningOpRef<ModuleOp> module;
  if (format == SourceFormat::Ptx)
    module = wrapPtx(*source, context);
  else if (llvm::Error error =
               runRecovering([&] { module = importLlvm(*source, context); }))
    emitError(
        FileLineColLoc::get(&context, source->getBufferIdentifier(), 0, 0),
        "LLVM cannot read it: " + toString(std::move(error)));
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  if (!module || failed(writeBytecodeToFile(*module, stream)))
    return nullptr;
  return llvm::MemoryBuffer::getMemBufferCopy(bytes,
                                              source->getBufferIdentifier());
}

llvm::Error mgpu::checkDialects(StringRef text) {
  // What the Python package has lowered names its front end.
  if (text.contains("mgpu.") ||
      llvm::none_of(std::array{"mosaic_gpu.arch_major", "#mosaic_gpu",
                               "!mosaic_gpu", "stable_mosaic_gpu"},
                    [&](StringRef mark) { return text.contains(mark); }))
    return llvm::Error::success();
  return makeError(
      "this is a module of JAX's Mosaic GPU dialect, which only JAX "
      "can lower; run it with mgpu_interpret.run_mosaic");
}
