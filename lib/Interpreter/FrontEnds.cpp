//===- FrontEnds.cpp - What a program was written in ----------------------===//

#include "FrontEnds.h"

#include "Errors.h"
#include "Severity.h"
#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"

using namespace mlir;
using namespace mgpu;
using rt::Language;

static bool read(Attribute attribute, std::string &text) {
  auto string = dyn_cast_if_present<StringAttr>(attribute);
  if (string)
    text = string.str();
  return string != nullptr;
}

template <std::integral Number>
static bool read(Attribute attribute, Number &number) {
  auto integer = dyn_cast_if_present<IntegerAttr>(attribute);
  if (!integer || !integer.getValue().isIntN(32))
    return false;
  number = static_cast<Number>(integer.getValue().getZExtValue());
  return true;
}

static bool read(Attribute attribute, rt::Vocabulary::Part &part);
static bool read(Attribute attribute, rt::Vocabulary::Alias &alias);

/// A list may be left out.
template <typename Item>
static bool read(Attribute attribute, std::vector<Item> &items) {
  auto array = dyn_cast_if_present<ArrayAttr>(attribute);
  return !attribute || (array && llvm::all_of(array, [&](Attribute item) {
                          return read(item, items.emplace_back());
                        }));
}

static bool read(Attribute attribute, rt::Vocabulary::Part &part) {
  auto fields = dyn_cast<DictionaryAttr>(attribute);
  return fields && read(fields.get("of"), part.whole) &&
         read(fields.get("name"), part.name) &&
         read(fields.get("offset"), part.offset) &&
         read(fields.get("bytes"), part.bytes) &&
         read(fields.get("places"), part.places);
}

static bool read(Attribute attribute, rt::Vocabulary::Alias &alias) {
  auto fields = dyn_cast<DictionaryAttr>(attribute);
  return fields && read(fields.get("name"), alias.name) &&
         read(fields.get("rank"), alias.rank) &&
         read(fields.get("owners"), alias.owners) &&
         (!fields.contains("race_fix") ||
          read(fields.get("race_fix"), alias.raceFix));
}

llvm::Error mgpu::readFrontEnd(ModuleOp module, Entry &entry) {
  // The ops speak for a front end that has no column.
  std::string name;
  read(module->getAttr("mgpu.front_end"), name);
  if (name == "pallas")
    entry.frontEnd = Language::Pallas;
  else if (name == "pallas_tpu")
    entry.frontEnd = Language::PallasTpu;
  if (!read(module->getAttr("mgpu.parts"), entry.vocabulary.parts))
    return makeError("'mgpu.parts' must be an array of dictionaries, each with "
                     "the strings 'of' and 'name', the numbers 'offset' and "
                     "'bytes', and perhaps an array of strings 'places'");
  if (!read(module->getAttr("mgpu.aliases"), entry.vocabulary.aliases))
    return makeError("'mgpu.aliases' must be an array of dictionaries, each "
                     "with a string 'name', a number 'rank', and perhaps an "
                     "array of strings 'owners' and a string 'race_fix'");
  return llvm::Error::success();
}

static bool launchesOnGpu(Operation *op) {
  return op->getName().getStringRef().starts_with("gpu.launch");
}

bool mgpu::hasLanes(const Entry &entry) {
  return findReachable(entry.function, [](Operation *op) {
           return isa<LaunchLanesOp>(op) || launchesOnGpu(op);
         }) != nullptr;
}

/// Returns the language of the kernels that `op` holds or starts.
static std::optional<Language> findLanguageOfKernel(Operation *op) {
  if (isa<LaunchOp>(op))
    return Language::Mgpu;
  if (isa<LaunchLanesOp>(op))
    return Language::Ptx;
  if (launchesOnGpu(op) || op->getName().getStringRef() == "gpu.module")
    return Language::Nvgpu;
  return std::nullopt;
}

/// Ops such as `memref.load` occur in every language, and have none.
static std::optional<Language> findOwnLanguage(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (llvm::is_contained({"llvm.inline_asm", "llvm.call_intrinsic",
                          "nvvm.inline_ptx", "mgpu.ptx"},
                         name))
    return Language::Ptx;
  if (name.starts_with("nvgpu."))
    return Language::Nvgpu;
  if (name.starts_with("nvvm."))
    return Language::Nvvm;
  return std::nullopt;
}

namespace {
/// The languages of a program's ops, by their locations, which outlast every
/// conversion.
class Languages {
public:
  explicit Languages(ModuleOp module);

  Language find(ArrayRef<Location> locations) const;

private:
  using Table = DenseMap<Location, Language>;
  static std::optional<Language> find(const Table &table, Location location);

  Table ofOps, ofKernels;
  std::optional<Language> ofProgram;
};
} // namespace

Languages::Languages(ModuleOp module) {
  SmallVector<std::pair<Operation *, std::optional<Language>>> pending = {
      {module, std::nullopt}};
  while (!pending.empty()) {
    auto [op, kernel] = pending.pop_back_val();
    if (std::optional<Language> started = findLanguageOfKernel(op)) {
      kernel = started;
      ofProgram = std::min(*started, ofProgram.value_or(*started));
    }
    if (std::optional<Language> own = findOwnLanguage(op))
      ofOps.try_emplace(op->getLoc(), *own);
    else if (kernel || isa_and_present<MGPUDialect>(op->getDialect()))
      ofKernels.try_emplace(op->getLoc(), kernel.value_or(Language::Mgpu));
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        pending.emplace_back(&inner, kernel);
  }
}

std::optional<Language> Languages::find(const Table &table, Location location) {
  // Inlining wraps a location in those of its calls.
  for (;;) {
    if (auto found = table.find(location); found != table.end())
      return found->second;
    auto call = dyn_cast<CallSiteLoc>(location);
    if (!call)
      return std::nullopt;
    location = call.getCallee();
  }
}

Language Languages::find(ArrayRef<Location> locations) const {
  for (const Table *table : {&ofOps, &ofKernels})
    for (Location location : locations)
      if (std::optional<Language> language = find(*table, location))
        return *language;
  return ofProgram.value_or(Language::Mgpu);
}

rt::Vocabulary mgpu::makeVocabulary(const Entry &entry,
                                    ArrayRef<Location> sites,
                                    rt::Caller caller) {
  rt::Vocabulary vocabulary = entry.vocabulary;
  vocabulary.caller = caller;
  vocabulary.namesGpu = entry.frontEnd != rt::Language::PallasTpu;
  vocabulary.isAt = [sites](rt::Site site, std::string_view place) {
    return isAt(sites[site], place);
  };
  // Most runs have nothing to say, and need no walk.
  auto languages = std::make_shared<std::optional<Languages>>();
  vocabulary.getLanguage = [&entry, sites,
                            languages](std::span<const rt::Site> involved) {
    if (entry.frontEnd)
      return *entry.frontEnd;
    if (!*languages)
      languages->emplace(entry.function->getParentOfType<ModuleOp>());
    // A fix mostly waits for the other op's work, so that op comes first.
    SmallVector<Location> locations;
    for (rt::Site site : involved)
      if (site != rt::noSite)
        locations.push_back(sites[site]);
    if (!locations.empty())
      std::ranges::rotate(locations, locations.begin() + 1);
    return (*languages)->find(locations);
  };
  return vocabulary;
}
