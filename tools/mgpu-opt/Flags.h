//===- Flags.h - The command line -------------------------------*- C++ -*-===//

#ifndef MGPU_TOOLS_MGPU_OPT_FLAGS_H
#define MGPU_TOOLS_MGPU_OPT_FLAGS_H

#include "Formats.h"
#include "Settings.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

namespace mgpu {

/// Registers the flags while it lives.
struct Flags {
  Flags();

  /// Fails if a flag is given that means nothing without --interpret.
  llvm::Error checkUnused() const;
  /// Returns them as `Settings::set` takes them.
  llvm::Expected<std::vector<std::string>> listSettings() const;
  llvm::Expected<Settings> getSettings() const;
  bool runs() const { return interpret || afterEachPass; }
  /// Returns the paths of the reports and the trace, with their formats.
  std::vector<std::pair<std::string, Format>> listDocuments() const;

  llvm::cl::opt<std::string> program, irOutput;
  llvm::cl::OptionCategory category;
  llvm::cl::opt<bool> interpret, afterEachPass;
  llvm::cl::opt<double> tolerance;
  llvm::cl::opt<std::string> entry;
  llvm::cl::opt<std::string> grid, block, cluster, smem;
  llvm::cl::list<std::string> inputs, outputs, results;
  llvm::cl::list<std::string> reports;
  llvm::cl::opt<std::string> trace;
  llvm::cl::opt<std::string> arch;
  llvm::cl::opt<int> sms;
  llvm::cl::opt<rt::Fill> fill;
  llvm::cl::opt<std::string> numerics;
  llvm::cl::list<std::string> severities;
  llvm::cl::opt<int> threads;
  llvm::cl::opt<int64_t> maxSteps, maxMemory, maxStack, maxSchedules;
  llvm::cl::opt<uint32_t> seed;
  llvm::cl::opt<std::string> replay;
  llvm::cl::list<std::string> suppressions, sources;
  llvm::cl::opt<bool> strict, checks, screen, syncOnly, stopAtNaN, lockstep,
      advise, log;
  llvm::cl::list<std::string> logBlocks, logBuffers;
};

} // namespace mgpu

#endif // MGPU_TOOLS_MGPU_OPT_FLAGS_H
