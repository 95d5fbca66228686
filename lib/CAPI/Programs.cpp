//===- Programs.cpp - What the C API keeps of a program -------------------===//

#include "Programs.h"

#include "mgpu-c/Interpreter.h"

#include "Diagnostics.h"
#include "Escape.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Interpreter/Source.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;
using namespace mgpu;

static const mlir::DialectRegistry &getRegistry() {
  static const mlir::DialectRegistry registry = [] {
    mlir::DialectRegistry dialects;
    registerDialects(dialects);
    return dialects;
  }();
  return registry;
}

LoadedProgram::LoadedProgram()
    : context(getRegistry(), mlir::MLIRContext::Threading::DISABLED) {}

std::unique_ptr<LoadedProgram>
MgpuiProgram::parse(function_ref<void(mlir::Diagnostic &)> complain) const {
  auto loaded = std::make_unique<LoadedProgram>();
  auto files = std::make_shared<SourceMgr>();
  files->AddNewSourceBuffer(MemoryBuffer::getMemBuffer(*asMlir), {});
  {
    mlir::ScopedDiagnosticHandler handler(&loaded->context, complain);
    runOnDeepStack([&] {
      loaded->module =
          mlir::parseSourceFile<mlir::ModuleOp>(files, &loaded->context);
    });
  }
  return loaded->module ? std::move(loaded) : nullptr;
}

static Error setEntry(LoadedProgram &loaded, StringRef name, const Call &call) {
  Expected<Entry> entry = Entry::find(*loaded.module, name, call);
  if (!entry)
    return entry.takeError();
  loaded.entry = std::make_unique<Entry>(std::move(*entry));
  loaded.compiled = std::make_unique<Program>(*loaded.entry);
  return Error::success();
}

MgpuiProgram::MgpuiProgram(StringRef source, StringRef name, StringRef entry)
    : entryName(entry) {
  auto refuse = [&](Error reason) {
    error = escapeControls(toString(std::move(reason)), "\n");
    return !error.empty();
  };
  if (refuse(prepareSource(MemoryBuffer::getMemBufferCopy(source, name))
                 .moveInto(asMlir)) ||
      refuse(checkDialects(asMlir->getBuffer())))
    return;
  Sources sources;
  sources.addProgram(name.str(), asMlir->getBuffer());
  std::string complaints;
  raw_string_ostream stream(complaints);
  auto complain = [&](mlir::Diagnostic &diagnostic) {
    printDiagnostic(diagnostic, sources, stream);
  };
  runOnDeepStack(
      [&] { asMlir = translateToMlir(std::move(asMlir), complain); });
  std::unique_ptr<LoadedProgram> loaded = asMlir ? parse(complain) : nullptr;
  if (!loaded) {
    error = complaints;
    return;
  }
  bool needsInputs = false;
  if (!refuse(
          Entry::needsInputs(*loaded->module, entry).moveInto(needsInputs)) &&
      !needsInputs && !refuse(setEntry(*loaded, entry, {})))
    plain = std::move(loaded);
}

Expected<MgpuiProgram::Loaded>
MgpuiProgram::load(const Call &call, const std::string &key) const {
  constexpr size_t mostKept = 8;
  if (plain && !call.describesLaunch() && call.arguments.empty())
    return plain;
  std::scoped_lock lock(mutex);
  for (const auto &[known, loaded] : recent)
    if (known == key)
      return loaded;
  std::unique_ptr<LoadedProgram> loaded = parse([](mlir::Diagnostic &) {});
  if (Error error = setEntry(*loaded, entryName, call))
    return error;
  if (recent.size() == mostKept)
    recent.pop_front();
  return recent.emplace_back(key, std::move(loaded)).second;
}

MgpuiProgram *mgpuiProgramCreate(const char *source, size_t size,
                                 const char *name, const char *entry) {
  return new MgpuiProgram({source, size}, name, entry);
}

const char *mgpuiProgramGetError(const MgpuiProgram *program) {
  return program->error.empty() ? nullptr : program->error.c_str();
}

bool mgpuiProgramNeedsValues(const MgpuiProgram *program, size_t index) {
  const LoadedProgram *loaded = program->plain.get();
  return !loaded || index >= loaded->entry->arguments.size() ||
         loaded->compiled->needsValues(index);
}

void mgpuiProgramDestroy(MgpuiProgram *program) { delete program; }
