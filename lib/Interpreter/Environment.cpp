//===- Environment.cpp - What environment variables choose ----------------===//

#include "Environment.h"

#include "Errors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

#include <cstdlib>
#include <mutex>

using namespace llvm;
using namespace mgpu;

static constexpr uint64_t defaultCacheBytes = uint64_t{256} << 20;

void mgpu::initializeHostTarget() {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
  });
}

/// A variable that is not set is empty.
static StringRef getVariable(const char *name) { return std::getenv(name); }

/// It is asked once, since `cpuid` is slow in a virtual machine.
static const Cpu &getHostCpu() {
  static const Cpu host = [] {
    std::vector<std::string> features;
    for (const auto &[name, isPresent] : sys::getHostCPUFeatures())
      features.push_back((isPresent ? "+" : "-") + name.str());
    llvm::sort(features);
    return Cpu{sys::getHostCPUName().str(), join(features, ",")};
  }();
  return host;
}

static Expected<Cpu> findCpu(StringRef name) {
  if (name.empty())
    return getHostCpu();
  initializeHostTarget();
  Triple triple(sys::getProcessTriple());
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return createStringError(error);
  auto describe = [&](StringRef cpu) {
    return std::unique_ptr<MCSubtargetInfo>(
        target->createMCSubtargetInfo(triple, cpu, ""));
  };
  if (!describe("generic")->isCPUStringValid(name) ||
      (triple.getArch() == Triple::x86_64 &&
       !describe(name)->checkFeatures("+64bit")))
    return makeError("MGPU_CPU takes the name of a 64-bit {0} CPU, as for "
                     "clang's -march, found '{1}'",
                     triple.getArchName(), name);
  std::unique_ptr<MCSubtargetInfo> wanted = describe(name);
  SmallVector<StringRef> ofHost;
  StringRef(getHostCpu().features).split(ofHost, ',');
  for (const SubtargetFeatureKV &feature :
       wanted->getEnabledProcessorFeatures())
    if (is_contained(ofHost, std::string("-") + feature.Key))
      return makeError("MGPU_CPU={0} needs {1}, which this CPU lacks", name,
                       feature.Key);
  return Cpu{name.str(), ""};
}

static Expected<uint64_t> parseSize(StringRef text) {
  if (text.empty())
    return defaultCacheBytes;
  size_t unit = StringRef("KMG").find(toUpper(text.back()));
  bool hasUnit = unit != StringRef::npos;
  uint64_t count = 0;
  if (text.drop_back(hasUnit).getAsInteger(10, count))
    return makeError("MGPU_CACHE_SIZE takes a size such as 500M or 2G, or 0 "
                     "for no cache, found '{0}'",
                     text);
  return SaturatingMultiply(count,
                            uint64_t{1} << (hasUnit ? 10 * (unit + 1) : 0));
}

static std::string findCacheFolder() {
  if (StringRef given = getVariable("MGPU_CACHE_DIR"); !given.empty())
    return given.str();
  // The XDG specification says to ignore a relative path.
  if (StringRef base = getVariable("XDG_CACHE_HOME"); base.starts_with("/"))
    return base.str() + "/mgpu";
  if (StringRef home = getVariable("HOME"); home.starts_with("/"))
    return home.str() + "/.cache/mgpu";
  return {};
}

Expected<int64_t> mgpu::readNestingLimit() {
  constexpr int64_t usual = 500, highest = 10'000;
  StringRef text = getVariable("MGPU_MAX_NESTING");
  int64_t limit = usual;
  if (!text.empty() &&
      (text.getAsInteger(10, limit) || limit < 1 || limit > highest))
    return makeError("MGPU_MAX_NESTING takes 1 to {0}, found '{1}'", highest,
                     text);
  return limit;
}

std::string mgpu::describeNestingLimit(int64_t limit) {
  return formatv("the program nests deeper than the limit of {0} levels; raise "
                 "it with MGPU_MAX_NESTING",
                 limit);
}

Expected<Environment> Environment::read() {
  Expected<Cpu> cpu = findCpu(getVariable("MGPU_CPU"));
  if (!cpu)
    return cpu.takeError();
  Expected<uint64_t> bytes = parseSize(getVariable("MGPU_CACHE_SIZE"));
  if (!bytes)
    return bytes.takeError();
  return Environment{std::move(*cpu), findCacheFolder(), *bytes};
}
