//===- Interpreter.h - The C API --------------------------------*- C -*-===//
//
// Compile a program once, and run it any number of times, from any threads.
// Strings are UTF-8, and one that a function returns lives as long as its
// object does. No function returns a null object.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_C_INTERPRETER_H
#define MGPU_C_INTERPRETER_H

// NOLINTBEGIN(modernize-*,performance-enum-size): this header is C.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct MgpuiProgram MgpuiProgram;
typedef struct MgpuiRun MgpuiRun;
typedef struct MgpuiReport MgpuiReport;

typedef enum MgpuiUse {
  /// The caller does not want what the program writes, but it may still write.
  MgpuiUseIn,
  /// A run that fails or is stopped leaves it as it was.
  MgpuiUseInOut,
  /// The array starts as unwritten memory.
  MgpuiUseOut,
} MgpuiUse;

/// Dense and row-major. Elements smaller than a byte take a byte each.
typedef struct MgpuiArray {
  /// As MLIR spells it: "f16", "i32", "ui8".
  const char *elementType;
  const int64_t *shape;
  size_t rank;
  /// May be null under sync-only, if the program does not need its values.
  void *data;
  MgpuiUse use;
} MgpuiArray;

/// Compiles MLIR text or bytecode. `name` stands for it in locations. An empty
/// `entry` takes `main`, or else the only public function.
MgpuiProgram *mgpuiProgramCreate(const char *source, size_t size,
                                 const char *name, const char *entry);

/// Returns why the source cannot be run, or null if it can.
const char *mgpuiProgramGetError(const MgpuiProgram *program);

/// Returns whether a run under sync-only reads the argument at `index`. It is
/// true if there is no such argument.
bool mgpuiProgramNeedsValues(const MgpuiProgram *program, size_t index);

void mgpuiProgramDestroy(MgpuiProgram *program);

/// Runs the program on the arrays themselves. Each option is "NAME=VALUE",
/// after the flag of mgpu-opt: arch, sms, fill, numerics, severity,
/// host-threads, max-steps, max-memory, max-stack, max-schedules, seed, replay,
/// log-block or log-buffer; or, with "true" or "false", checks, sync-only,
/// stop-at-nan, strict, lockstep, screen, advise or log. A sync-only run
/// changes no array.
MgpuiRun *mgpuiRunCreate(const MgpuiProgram *program, const MgpuiArray *inputs,
                         size_t numInputs, const char *const *options,
                         size_t numOptions);

/// Returns what is wrong with the program, inputs or options, or null if it
/// ran. A run with an error has an empty report and no results.
const char *mgpuiRunGetError(const MgpuiRun *run);

/// Returns "verified", "passed", "failed" or "incomplete", as the report has
/// it, or "" for a run with an error.
const char *mgpuiRunGetVerdict(const MgpuiRun *run);

/// Returns the JSON report of docs/findings.md.
const char *mgpuiRunGetReport(const MgpuiRun *run);

/// Returns what the program printed, and sets `size`.
const char *mgpuiRunGetOutput(const MgpuiRun *run, size_t *size);

/// Returns the lines that the run logged, and sets `size`.
const char *mgpuiRunGetLog(const MgpuiRun *run, size_t *size);

/// A run that was stopped early has no results.
size_t mgpuiRunGetNumResults(const MgpuiRun *run);

/// The result lives as long as the run. It may share its data with an input.
/// If there is no such result, every field is zero.
MgpuiArray mgpuiRunGetResult(const MgpuiRun *run, size_t index);

void mgpuiRunDestroy(MgpuiRun *run);

/// Starts one report for many runs. Only one thread may use it at a time, and
/// each of its strings lives until the next call on it.
MgpuiReport *mgpuiReportCreate(void);

/// Merges a JSON report into it, so that each defect is one finding. Returns
/// null, or else what is wrong with the text, and then changes nothing.
const char *mgpuiReportAdd(MgpuiReport *report, const char *json, size_t size);

/// Its verdict is the worst of those added, or "incomplete" if there are none.
const char *mgpuiReportGetJson(MgpuiReport *report);

void mgpuiReportDestroy(MgpuiReport *report);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size)

#endif // MGPU_C_INTERPRETER_H
