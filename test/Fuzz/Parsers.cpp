//===- Parsers.cpp - libFuzzer's way into the parsers ---------------------===//
//
// The first byte of an input picks the parser. The sanitizers watch each, and
// what it accepts must also make sense.
//
//===----------------------------------------------------------------------===//

#include "DiskCache.h"
#include "Explorer/Schedule.h"
#include "Settings.h"
#include "mgpu/Interpreter/Arrays.h"
#include "mgpu/Interpreter/Source.h"
#include "mgpu/Ptx/Grammar.h"
#include "mgpu/Ptx/Module.h"

#include "llvm/ADT/StringExtras.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include <unistd.h>

using namespace llvm;
using namespace mgpu;

static constexpr int64_t mostElements = 1 << 16;

static void require(bool holds, const char *claim) {
  if (!holds)
    report_fatal_error(claim);
}

static const std::string &getScratchFolder() {
  static const struct Folder {
    Folder() { std::filesystem::create_directories(path); }
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
    std::string path = std::filesystem::temp_directory_path() /
                       ("mgpu-fuzz-" + std::to_string(getpid()));
  } folder;
  return folder.path;
}

static void writeFile(const std::string &path, StringRef bytes) {
  std::ofstream(path, std::ios::binary) << std::string_view(bytes);
}

static std::optional<rt::Array> read(StringRef bytes, rt::ElementType type,
                                     bool withValues) {
  std::istringstream stream(bytes.str());
  return expectedToOptional(readNpy(stream, type, withValues));
}

static void requireRoundTrip(const rt::Array &array) {
  std::string bytes;
  raw_string_ostream stream(bytes);
  writeNpy(array, stream);
  std::optional<rt::Array> again = read(bytes, array.type, true);
  require(again && again->shape == array.shape &&
              std::equal(array.data.get(), array.data.get() + array.byteSize(),
                         again->data.get()),
          "an array must be read as it was written");
}

static void fuzzNpy(StringRef bytes) {
  using enum rt::ElementType;
  for (rt::ElementType type : {I1, I4, I8, I64, BF16, F8E5M2, F16, F32}) {
    std::optional<rt::Array> outline = read(bytes, type, false);
    if (!outline || outline->size() > mostElements)
      continue;
    if (std::optional<rt::Array> array = read(bytes, type, true)) {
      require(array->shape == outline->shape, "a header has one shape");
      requireRoundTrip(*array);
    }
  }
}

static void fuzzSpec(StringRef text) {
  std::ignore = isArraySpec(text);
  std::optional<rt::Array> outline =
      expectedToOptional(parseArraySpec(text, 0, /*withValues=*/false));
  if (outline && outline->size() <= mostElements)
    requireRoundTrip(cantFail(parseArraySpec(text, 0)));
}

static void fuzzSettings(StringRef text) {
  Settings settings;
  for (StringRef setting : split(text, '\n'))
    consumeError(settings.set(setting));
  consumeError(settings.check());
  const rt::Options &options = settings.options;
  require(options.maxSteps > 0 && options.maxMemory >= 0 &&
              options.maxStack >= rt::Options::defaultMaxStack &&
              options.threads >= 0 && options.sms >= 0,
          "a limit must stay in its range");
}

static void fuzzSuppressions(StringRef bytes) {
  std::string path = getScratchFolder() + "/suppressions";
  writeFile(path, bytes);
  if (auto lines = expectedToOptional(readSuppressions(path)))
    for (const std::string &line : *lines)
      require(!errorToBool(Settings().set("severity=" + line)),
              "a suppression must be a setting");
}

static void fuzzSchedule(StringRef name) {
  std::optional<rt::Schedule> schedule = rt::Schedule::parse(name);
  if (!schedule)
    return;
  std::optional<rt::Schedule> again = rt::Schedule::parse(schedule->getName());
  require(again && again->getName() == schedule->getName(),
          "a schedule must be found by its name");
}

/// `damage` holds a new length for the file, then pairs of an offset and a
/// byte.
static void fuzzCacheEntry(StringRef damage) {
  DiskCache cache(getScratchFolder(), 1 << 20);
  const CacheKey key = {};
  cache.add(key, "machine code");
  std::string path = getScratchFolder() + "/kernels/" + toHex(key);
  std::string whole = (*MemoryBuffer::getFile(path))->getBuffer().str();
  std::string bytes = whole;
  ArrayRef<uint8_t> edits = arrayRefFromStringRef(damage);
  if (!edits.empty())
    bytes.resize(edits.consume_front());
  for (; edits.size() >= 2 && !bytes.empty(); edits = edits.drop_front(2))
    bytes[edits[0] % bytes.size()] = static_cast<char>(edits[1]);
  writeFile(path, bytes);
  require(cache.find(key).has_value() == (bytes == whole),
          "an entry must be found exactly if it is whole");
}

static void fuzzSource(StringRef bytes) {
  consumeError(
      prepareSource(MemoryBuffer::getMemBufferCopy(bytes)).takeError());
}

static void requireResolved(const ptx::Operand &operand,
                            const ptx::Body &body) {
  require(operand.kind != ptx::Operand::Register ||
              operand.value < body.registers.size(),
          "a register must be declared");
  for (const ptx::Operand &part : operand.parts)
    requireResolved(part, body);
}

static void requireSound(const ptx::Body &body) {
  for (const ptx::Instruction &instruction : body.instructions) {
    for (size_t target : instruction.targets)
      require(target <= body.instructions.size(),
              "a branch must stay in its body");
    for (const ptx::Operand &operand : instruction.operands)
      requireResolved(operand, body);
    ptx::FormMatch match =
        matchForms(instruction.opcode, instruction.getSources().size());
    require(match.archs.none() || match.flaw.empty(),
            "a form that a target has must have no flaw");
  }
}

static void fuzzPtx(StringRef text) {
  std::string error;
  ptx::parseInline(text, {.operands = {"1", "%tid.x"}}, error);
  std::optional<ptx::Body> body = ptx::parseBody(text, {}, error);
  require(body.has_value() == error.empty(), "a refusal must have a reason");
  if (body)
    requireSound(*body);
}

static void fuzzPtxModule(StringRef text) {
  ptx::Error error;
  std::optional<ptx::Module> module = ptx::parseModule(text, error);
  require(module.has_value() == error.reason.empty(),
          "a refusal must have a reason");
  if (!module)
    return require(error.position.line >= 1 &&
                       error.position.line <= text.count('\n') + 1,
                   "a refusal must have a line of the text");
  for (const ptx::Function &function : module->functions)
    requireSound(function.body);
  for (const ptx::Variable &variable : module->variables)
    require(variable.initial.size() <= variable.bytes,
            "a variable must hold its initial value");
}

static void fuzzArgument(StringRef text) {
  Call call;
  consumeError(call.addArgument(text));
  consumeError(call.set(text).takeError());
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  static constexpr std::array targets = {
      fuzzNpy,        fuzzSpec,   fuzzSettings, fuzzSuppressions, fuzzSchedule,
      fuzzCacheEntry, fuzzSource, fuzzPtx,      fuzzPtxModule,    fuzzArgument};
  if (size > 0 && static_cast<uint8_t>(data[0]) < targets.size())
    targets[data[0]]({data + 1, size - 1});
  return 0;
}
