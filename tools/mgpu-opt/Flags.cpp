//===- Flags.cpp - The command line of --interpret ------------------------===//

#include "Flags.h"

#include "mgpu/Interpreter/Interpreter.h"

using namespace llvm;
using namespace mgpu;

Flags::Flags()
    : category("Running a program"),
      interpret("interpret", cl::cat(category),
                cl::desc("Run and check the program, after any other passes")),
      entry("entry", cl::cat(category), cl::value_desc("function"),
            cl::desc(
                "Where to start (default: main, or the only public function)")),
      inputs("input", cl::cat(category), cl::value_desc("array"),
             cl::desc("The next argument: a.npy, 64x8xf16=random, 4xi32=0 or "
                      "2xf32=1,2")),
      outputs("output", cl::cat(category), cl::value_desc("file.npy"),
              cl::desc("Where to write the next result")),
      report("report", cl::cat(category), cl::value_desc("file.json"),
             cl::desc("Where to write the verdict and the findings")),
      arch("arch", cl::cat(category),
           cl::desc("The GPU to simulate (default: the oldest with the "
                    "program's ops)"),
           cl::init(rt::Options().arch),
           cl::values(
               clEnumValN(rt::Arch::Sm90a, "sm_90a", "Hopper"),
               clEnumValN(rt::Arch::Sm100a, "sm_100a", "Blackwell"),
               clEnumValN(rt::Arch::Sm103a, "sm_103a", "Blackwell Ultra"))),
      sms("sms", cl::cat(category),
          cl::desc("SMs of the GPU, which decide how much work is stolen "
                   "(default: 132 or 148)")),
      fill("fill", cl::cat(category), cl::desc("What unwritten memory holds"),
           cl::init(rt::Options().fill),
           cl::values(clEnumValN(rt::Fill::NaN, "nan",
                                 "NaN, or the largest integer (default)"),
                      clEnumValN(rt::Fill::Zero, "zero", "Zero"))),
      severities(
          "severity", cl::cat(category), cl::CommaSeparated,
          cl::value_desc("name=level"),
          cl::desc("Make a kind or a rule an error, a warning or ignored: "
                   "data-race=warning,MB5@ring.mlir:12=ignore")),
      threads("host-threads", cl::cat(category),
              cl::desc("Host threads (default: one for each core)")),
      maxSteps(
          "max-steps", cl::cat(category), cl::init(rt::Options().maxSteps),
          cl::desc("Stop a block that takes more steps (default: 100000000)")),
      maxMemory(
          "max-memory", cl::cat(category), cl::value_desc("MiB"),
          cl::desc("Stop a program that allocates more (default: 3/4 of RAM)")),
      maxSchedules("max-schedules", cl::cat(category),
                   cl::desc("Schedules to try where clocks leave a choice "
                            "(default: about a second's worth, up to 1000)")),
      seed("seed", cl::cat(category),
           cl::desc("Picks the first schedule and the sampled ones "
                    "(default: 0, agents take turns)")),
      replay("replay", cl::cat(category), cl::value_desc("schedule"),
             cl::desc("Run only the schedule that a failure has named")) {}

Error Flags::checkUnused() const {
  for (const auto &[name, option] : cl::getRegisteredOptions())
    if (!interpret && option != &interpret && option->getNumOccurrences() > 0 &&
        is_contained(option->Categories, &category))
      return createStringError("--" + name + " needs --interpret");
  return Error::success();
}

template <typename T>
static Error checkRange(const cl::opt<T> &flag, int64_t highest) {
  if (flag.getNumOccurrences() == 0 || (flag >= 1 && flag <= highest))
    return Error::success();
  return createStringError("--" + flag.ArgStr + " takes 1 to " +
                           Twine(highest) + ", found " +
                           Twine(flag.getValue()));
}

Expected<rt::Options> Flags::getOptions() const {
  if (Error error = joinErrors(
          joinErrors(checkRange(threads, rt::Options::highestThreads),
                     checkRange(maxMemory, INT32_MAX)),
          checkRange(maxSteps, rt::Options::highestMaxSteps)))
    return error;
  if (Error error = joinErrors(checkRange(sms, INT32_MAX),
                               checkRange(maxSchedules, INT32_MAX)))
    return error;
  if (replay.getNumOccurrences() > 0 && !rt::isScheduleName(replay))
    return createStringError("--replay takes a schedule that a failure has "
                             "named, such as seed:0, found '" +
                             replay + "'");
  rt::Options options{.arch = arch,
                      .sms = sms,
                      .fill = fill,
                      .threads = threads,
                      .maxSteps = maxSteps,
                      .maxMemory = maxMemory << 20,
                      .seed = seed,
                      .maxSchedules = maxSchedules,
                      .replay = replay};
  for (const std::string &setting : severities)
    if (Error error = setSeverity(options.severities, setting))
      return createStringError("--severity: " + toString(std::move(error)));
  return options;
}
