//===- Jit.cpp - Machine code, loaded into this process -------------------===//

#include "Jit.h"

#include "mgpu/Runtime/ABI.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/EHFrameRegistrationPlugin.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"

#include <bit>
#include <dlfcn.h>

using namespace llvm;
using namespace mgpu;

/// On a CPU without bf16 instructions, LLVM carries a bf16 through a loop or a
/// branch as an f32, and calls this to get it back. So nothing needs rounding.
/// The result is the low half of a float register.
static float narrowToBF16(float wide) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(wide) >> 16);
}

static void *findFunction(StringRef name) {
  static const std::pair<StringRef, void *> own[] = {
#define MGPUI_FUNCTION(result, name, ...)                                      \
  {#name, reinterpret_cast<void *>(&(name))},
#include "mgpu/Runtime/ABI.def"
      {"__truncsfbf2", reinterpret_cast<void *>(&narrowToBF16)}};
  for (auto [known, function] : own)
    if (known == name)
      return function;
  // This also searches what a Python extension has loaded for itself alone.
  return dlsym(RTLD_DEFAULT, name.str().c_str());
}

namespace {
struct HostFunctions : orc::DefinitionGenerator {
  Error tryToGenerate(orc::LookupState &, orc::LookupKind,
                      orc::JITDylib &library, orc::JITDylibLookupFlags,
                      const orc::SymbolLookupSet &wanted) override {
    orc::SymbolMap found;
    for (const orc::SymbolStringPtr &name : make_first_range(wanted))
      if (void *function = findFunction(*name))
        found[name] = {orc::ExecutorAddr::fromPtr(function),
                       JITSymbolFlags::Exported};
    return library.define(orc::absoluteSymbols(std::move(found)));
  }
};
} // namespace

struct mgpu::LinkedObject {
  explicit LinkedObject(std::unique_ptr<orc::ExecutorProcessControl> process)
      : session(std::move(process)), linker(session) {
    session.setErrorReporter(
        [this](Error error) { reason = toString(std::move(error)); });
  }
  ~LinkedObject() { consumeError(session.endSession()); }

  orc::ExecutionSession session;
  orc::ObjectLinkingLayer linker;
  /// Why linking failed. A lookup says only that it did.
  std::string reason;
};

Expected<CompiledFunction> CompiledFunction::load(StringRef object) {
  auto process = orc::SelfExecutorProcessControl::Create();
  if (!process)
    return process.takeError();
  auto linked = std::make_shared<LinkedObject>(std::move(*process));
  // The runtime stops a program by throwing through its frames.
  auto unwinding = orc::EHFrameRegistrationPlugin::Create(linked->session);
  if (!unwinding)
    return unwinding.takeError();
  linked->linker.addPlugin(std::move(*unwinding));
  orc::JITDylib &library = linked->session.createBareJITDylib("program");
  library.addGenerator(std::make_unique<HostFunctions>());
  // An error refers to the session, and must not outlive it.
  auto fail = [&](Error error) {
    std::string text = toString(std::move(error));
    return createStringError(linked->reason.empty() ? text : linked->reason);
  };
  if (Error error =
          linked->linker.add(library, MemoryBuffer::getMemBufferCopy(object)))
    return fail(std::move(error));
  auto entry = linked->session.lookup({&library}, symbol);
  if (!entry)
    return fail(entry.takeError());
  CompiledFunction compiled;
  compiled.function = entry->getAddress().toPtr<void (*)(void **)>();
  compiled.linked = std::move(linked);
  return compiled;
}
