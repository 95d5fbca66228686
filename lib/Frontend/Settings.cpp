//===- Settings.cpp - The options of a run, from text ---------------------===//

#include "Settings.h"

#include "mgpu/Interpreter/Interpreter.h"
#include "mgpu/Interpreter/Source.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace mgpu;

/// `choices` are in the order of the enumeration.
template <typename Enum>
static Error setChoice(Enum &field, StringRef name, StringRef value,
                       ArrayRef<StringRef> choices) {
  const StringRef *found = find(choices, value);
  if (found == choices.end())
    return createStringError(name + " takes one of " + join(choices, ", ") +
                             ", found '" + value + "'");
  field = static_cast<Enum>(found - choices.begin());
  return Error::success();
}

template <typename Number>
static Error setNumber(Number &field, StringRef name, StringRef value,
                       int64_t highest, int64_t unit = 1, int64_t lowest = 1) {
  int64_t number = 0;
  bool isNumber = !value.getAsInteger(10, number);
  if (!isNumber || number < lowest || number > highest)
    return createStringError(
        name + " takes " + Twine(lowest) + " to " + Twine(highest) +
        ", found " + (isNumber ? value.str() : "'" + value.str() + "'"));
  field = static_cast<Number>(number * unit);
  return Error::success();
}

static Error setArch(rt::Options &options, StringRef value) {
  std::optional<rt::Arch> arch = rt::parseArch(value);
  if (!arch)
    return createStringError("arch takes one of " + join(rt::archNames, ", ") +
                             ", found '" + value + "'");
  options.arch = *arch;
  return Error::success();
}

static Error setReplay(rt::Options &options, StringRef value) {
  if (!rt::isScheduleName(value))
    return createStringError("replay takes a schedule that a failure has "
                             "named, such as seed:0, found '" +
                             value + "'");
  options.replay = value;
  return Error::success();
}

static Error addBlock(rt::LogFilter &filter, StringRef value) {
  SmallVector<StringRef> indices(split(value, ','));
  std::array<int64_t, 3> block = {};
  for (auto [axis, index] : enumerate(indices))
    if (axis >= block.size() || index.trim().getAsInteger(10, block[axis]) ||
        block[axis] < 0)
      return createStringError("log-block takes one to three indices, such as "
                               "2,0,0, found '" +
                               value + "'");
  filter.blocks.push_back(block);
  return Error::success();
}

static Error addBuffer(rt::LogFilter &filter, StringRef value) {
  if (value.empty())
    return createStringError("log-buffer takes a name, found none");
  filter.buffers.push_back(value.str());
  return Error::success();
}

Error Settings::set(StringRef setting) {
  if (Expected<bool> isOfCall = call.set(setting); !isOfCall || *isOfCall) {
    callText += setting.str() + "\n";
    return isOfCall.takeError();
  }
  auto [name, value] = setting.split('=');
  hasArch |= name == "arch";
  const std::array<std::pair<StringRef, bool *>, 9> switches = {{
      {"advise", &options.advises},
      {"checks", &options.checks},
      {"lockstep", &options.lockstep},
      {"log", &logs},
      {"record", &options.records},
      {"screen", &options.screen},
      {"stop-at-nan", &options.stopsAtNaN},
      {"strict", &options.severities.isStrict},
      {"sync-only", &options.syncOnly},
  }};
  for (auto [known, field] : switches)
    if (name == known)
      return setChoice(*field, name, value, {"false", "true"});
  if (name == "log-block" || name == "log-buffer") {
    logs = true;
    return (name == "log-block" ? addBlock : addBuffer)(options.logFilter,
                                                        value);
  }
  if (name == "arch")
    return setArch(options, value);
  if (name == "caller")
    return setChoice(options.vocabulary.caller, name, value,
                     {"command", "python", "python-block"});
  if (name == "fill")
    return setChoice(options.fill, name, value, {"nan", "zero"});
  if (name == "numerics")
    return setChoice(options.numerics, name, value, {"fast", "exact"});
  if (name == "severity")
    return setSeverity(options.severities, value);
  if (name == "sms")
    return setNumber(options.sms, name, value, INT32_MAX);
  if (name == "host-threads")
    return setNumber(options.threads, name, value, rt::Options::highestThreads);
  if (name == "max-steps")
    return setNumber(options.maxSteps, name, value,
                     rt::Options::highestMaxSteps);
  if (name == "max-memory")
    return setNumber(options.maxMemory, name, value, INT32_MAX, 1 << 20);
  if (name == "max-stack")
    return setNumber(options.maxStack, name, value, 1024, 1 << 20);
  if (name == "max-schedules")
    return setNumber(options.maxSchedules, name, value, INT32_MAX);
  if (name == "seed")
    return setNumber(options.seed, name, value, UINT32_MAX, 1, /*lowest=*/0);
  if (name == "replay")
    return setReplay(options, value);
  return createStringError("there is no option '" + name + "'");
}

Error Settings::check() const {
  auto spell = [&](rt::Term option) {
    return rt::spell(option, rt::Language::Mgpu, options.vocabulary.caller);
  };
  if (options.syncOnly && options.stopsAtNaN)
    return createStringError(spell(rt::Term::StopAtNaN) +
                             " needs the values that " +
                             spell(rt::Term::SyncOnly) + " skips");
  if (options.advises && !options.checks)
    return createStringError(spell(rt::Term::Advise) +
                             " needs the checks, which are turned off");
  return Error::success();
}

Expected<std::vector<std::string>> mgpu::readSuppressions(StringRef path) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> file = MemoryBuffer::getFile(path);
  if (!file)
    return createStringError("cannot read '" + path +
                             "': " + file.getError().message());
  std::string text = decodeText((*file)->getBuffer());
  std::vector<std::string> settings;
  int number = 0;
  for (StringRef line : split(text, StringRef(text).detectEOL().take_back())) {
    ++number;
    // A path may hold a '#', but hardly one after a space.
    line = line.split(" #").first.split("\t#").first.trim();
    if (line.empty() || line.starts_with("#"))
      continue;
    rt::Severities scratch;
    if (Error error = setSeverity(scratch, line))
      return createStringError(path + ":" + Twine(number) + ": " +
                               toString(std::move(error)));
    settings.push_back(line.str());
  }
  return settings;
}
