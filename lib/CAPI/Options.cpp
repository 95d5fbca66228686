//===- Options.cpp - The options of a run, from text ----------------------===//

#include "Options.h"

#include "llvm/ADT/StringExtras.h"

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
  if (value.getAsInteger(10, number) || number < lowest || number > highest)
    return createStringError(name + " takes " + Twine(lowest) + " to " +
                             Twine(highest) + ", found '" + value + "'");
  field = static_cast<Number>(number * unit);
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

Error mgpu::setOption(rt::Options &options, StringRef setting) {
  auto [name, value] = setting.split('=');
  if (name == "arch")
    return setChoice(options.arch, name, value,
                     {"sm_90a", "sm_100a", "sm_103a"});
  if (name == "fill")
    return setChoice(options.fill, name, value, {"nan", "zero"});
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
  if (name == "max-schedules")
    return setNumber(options.maxSchedules, name, value, INT32_MAX);
  if (name == "seed")
    return setNumber(options.seed, name, value, UINT32_MAX, 1, /*lowest=*/0);
  if (name == "replay")
    return setReplay(options, value);
  return createStringError("there is no option '" + name + "'");
}
