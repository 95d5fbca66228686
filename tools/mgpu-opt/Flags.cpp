//===- Flags.cpp - The command line ---------------------------------------===//

#include "Flags.h"

#include "mgpu/Interpreter/Interpreter.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace mgpu;

Flags::Flags()
    : program(cl::Positional, cl::desc("<input file>"), cl::init("-")),
      irOutput("o", cl::desc("Output filename"), cl::value_desc("filename"),
               cl::init("-")),
      category("Running a program"),
      interpret("interpret", cl::cat(category),
                cl::desc("Run and check the program, after any other passes")),
      afterEachPass(
          "interpret-after-each-pass", cl::cat(category),
          cl::desc("Run it before and after each pass, and name the "
                   "first that changes the outputs or brings in an error")),
      tolerance("tolerance", cl::cat(category),
                cl::desc("How far a pass may move a float, as a share of the "
                         "largest in its array (default: 1e-4 for f32)")),
      entry("entry", cl::cat(category), cl::value_desc("function"),
            cl::desc(
                "Where to start (default: main, or the only public function, "
                "or the only kernel)")),
      grid("grid", cl::cat(category), cl::value_desc("x,y,z"),
           cl::desc(
               "The blocks of a kernel that has no host code (default: 1)")),
      block("block", cl::cat(category), cl::value_desc("x,y,z"),
            cl::desc("The threads of each of its blocks (default: 1)")),
      cluster("cluster", cl::cat(category), cl::value_desc("x,y,z"),
              cl::desc("The blocks of each of its clusters")),
      smem("smem", cl::cat(category), cl::value_desc("bytes"),
           cl::desc("Its dynamic shared memory")),
      inputs("input", cl::cat(category), cl::value_desc("array"),
             cl::desc(
                 "The next argument: a.npy, 64x8xf16=random, 2xf32=1,2, i32=4, "
                 "'struct(A; B)' or 'tensormap(A; box=8x64)'")),
      outputs("output", cl::cat(category), cl::value_desc("file.npy"),
              cl::desc("Where to write the next result, or with N:file.npy "
                       "argument N, counted from 0")),
      results("result", cl::cat(category), cl::value_desc("type"),
              cl::desc("The element type of the next result of an llvm.func")),
      reports("report", cl::cat(category), cl::value_desc("file"),
              cl::desc("Where to write the verdict and the findings: as "
                       ".sarif, as .html, or else as JSON; may be repeated")),
      trace("trace", cl::cat(category), cl::value_desc("file.json"),
            cl::desc("Where to write a timeline that Perfetto opens")),
      arch("arch", cl::cat(category), cl::value_desc("sm_90a"),
           cl::desc(
               "The GPU to simulate: sm_80, sm_89, sm_90a, sm_100a, sm_103a or "
               "sm_120a (default: the program's target)")),
      sms("sms", cl::cat(category),
          cl::desc("SMs of the GPU, which decide how much work is stolen "
                   "(default: 132 or 148)")),
      fill("fill", cl::cat(category), cl::desc("What unwritten memory holds"),
           cl::init(rt::Options().fill),
           cl::values(clEnumValN(rt::Fill::NaN, "nan",
                                 "NaN, or the largest integer (default)"),
                      clEnumValN(rt::Fill::Zero, "zero", "Zero"))),
      numerics("numerics", cl::cat(category), cl::value_desc("fast|exact"),
               cl::desc("With exact, give the bits of the GPU's tensor cores "
                        "(default: fast)")),
      severities("severity", cl::cat(category), cl::CommaSeparated,
                 cl::value_desc("name=level"),
                 cl::desc("Make a kind, a rule or an assumption an error, a "
                          "warning or ignored: "
                          "data-race=warning,MB5@ring.mlir:12=ignore")),
      threads("host-threads", cl::cat(category),
              cl::desc("Host threads (default: one for each core)")),
      maxSteps(
          "max-steps", cl::cat(category), cl::init(rt::Options().maxSteps),
          cl::desc("Stop a block that takes more steps (default: 100000000)")),
      maxMemory(
          "max-memory", cl::cat(category), cl::value_desc("MiB"),
          cl::desc("Stop a program that allocates more (default: 3/4 of RAM)")),
      maxStack("max-stack", cl::cat(category), cl::value_desc("MiB"),
               cl::desc("Stop calls that nest beyond this stack (default: 1)")),
      maxSchedules("max-schedules", cl::cat(category),
                   cl::desc("Schedules to try where clocks leave a choice "
                            "(default: about a second's worth, up to 1000)")),
      seed("seed", cl::cat(category),
           cl::desc("Picks the first schedule and the sampled ones "
                    "(default: 0, agents take turns)")),
      replay("replay", cl::cat(category), cl::value_desc("schedule"),
             cl::desc("Run only the schedule that a failure has named")),
      suppressions(
          "suppressions", cl::cat(category), cl::value_desc("file"),
          cl::desc("A file with a setting of --severity on each line")),
      sources("source", cl::value_desc("path"),
              cl::desc("A file or a folder whose lines may be shown where a "
                       "location names them; may be repeated")),
      strict("strict", cl::cat(category),
             cl::desc("Make each assumption that the run relies on an error")),
      checks("checks", cl::cat(category), cl::init(true),
             cl::desc("With =false, compare no accesses and only compute")),
      screen("screen", cl::cat(category), cl::init(true),
             cl::desc("With =false, judge each lane's accesses one by one, to "
                      "count every race of a large launch")),
      syncOnly("sync-only", cl::cat(category),
               cl::desc("Skip the values that no address, predicate or loop "
                        "bound depends on")),
      stopAtNaN(
          "stop-at-nan", cl::cat(category),
          cl::desc("Stop at the first op that makes a NaN or an infinity")),
      lockstep("lockstep", cl::cat(category),
               cl::desc("Make lanes take turns after each instruction")),
      advise("advise", cl::cat(category),
             cl::desc("List the synchronisation that a verified program can do "
                      "without")),
      log("log", cl::cat(category),
          cl::desc("Print memory and barrier events to standard error")),
      logBlocks("log-block", cl::cat(category), cl::value_desc("x,y,z"),
                cl::desc("Log only the events of this block; may be repeated")),
      logBuffers("log-buffer", cl::cat(category), cl::value_desc("name"),
                 cl::desc("Log only the events on this buffer or barrier; may "
                          "be repeated")) {}

Error Flags::checkUnused() const {
  if (!afterEachPass && tolerance.getNumOccurrences() > 0)
    return createStringError("--tolerance needs --interpret-after-each-pass");
  if (afterEachPass && !interpret &&
      (!outputs.empty() || !listDocuments().empty()))
    return createStringError(
        "--output, --report and --trace describe one run, so "
        "they need --interpret");
  for (const auto &[name, option] : cl::getRegisteredOptions())
    if (!runs() && option != &interpret && option->getNumOccurrences() > 0 &&
        is_contained(option->Categories, &category))
      return createStringError("--" + name + " needs --interpret");
  return Error::success();
}

template <typename T>
static void addIfGiven(std::vector<std::string> &settings,
                       const cl::opt<T> &flag) {
  if (flag.getNumOccurrences() > 0)
    settings.push_back(formatv("{0}={1}", flag.ArgStr, flag.getValue()));
}

static void addIfGiven(std::vector<std::string> &settings,
                       const cl::list<std::string> &flag) {
  for (const std::string &value : flag)
    settings.push_back(formatv("{0}={1}", flag.ArgStr, value));
}

Expected<std::vector<std::string>> Flags::listSettings() const {
  std::vector<std::string> given;
  [&](const auto &...flags) {
    (addIfGiven(given, flags), ...);
  }(arch, grid, block, cluster, smem, results, threads, maxMemory, maxSteps,
    maxStack, sms, maxSchedules, seed, replay, numerics, strict, checks, screen,
    syncOnly, stopAtNaN, lockstep, advise, log, logBlocks, logBuffers);
  for (const std::string &path : suppressions) {
    Expected<std::vector<std::string>> lines = readSuppressions(path);
    if (!lines)
      return lines.takeError();
    for (const std::string &line : *lines)
      given.push_back("severity=" + line);
  }
  if (fill == rt::Fill::Zero)
    given.emplace_back("fill=zero");
  for (const std::string &setting : severities) {
    rt::Severities unused;
    if (Error error = setSeverity(unused, setting))
      return createStringError("--severity: " + toString(std::move(error)));
    given.push_back("severity=" + setting);
  }
  return given;
}

Expected<Settings> Flags::getSettings() const {
  Expected<std::vector<std::string>> given = listSettings();
  if (!given)
    return given.takeError();
  Settings settings;
  for (const std::string &setting : *given)
    if (Error error = settings.set(setting))
      return createStringError("--" + toString(std::move(error)));
  for (const std::string &input : inputs)
    if (Error error = settings.call.addArgument(input))
      return createStringError("--input: " + toString(std::move(error)));
  if (Error error = settings.check())
    return error;
  for (const auto &[path, format] : listDocuments())
    settings.options.records |=
        format == Format::Html || format == Format::Trace;
  return settings;
}

std::vector<std::pair<std::string, Format>> Flags::listDocuments() const {
  std::vector<std::pair<std::string, Format>> documents;
  for (const std::string &path : reports)
    documents.emplace_back(path, getReportFormat(path));
  if (trace.getNumOccurrences() > 0)
    documents.emplace_back(trace, Format::Trace);
  return documents;
}
