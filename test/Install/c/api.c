//===- api.c - Uses the C API as a program in C would ---------------------===//

#include "mgpu-c/Interpreter.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, #condition, __LINE__)

static void require(bool holds, const char *condition, int line) {
  if (holds)
    return;
  fprintf(stderr, "api.c:%d: not true: %s\n", line, condition);
  exit(1);
}

static bool contains(const char *text, const char *part) {
  return text && strstr(text, part);
}

// Each of 64 blocks doubles a row through shared memory.
#define KERNEL(fence)                                                          \
  "func.func @main(%x: memref<64x128xf32>, %id: i32) -> memref<64x128xf32> {"  \
  "\n  %c0 = arith.constant 0 : index"                                         \
  "\n  %rows = arith.constant 64 : index"                                      \
  "\n  %y = memref.alloc() : memref<64x128xf32>"                               \
  "\n  mgpu.launch grid(%rows) {"                                              \
  "\n    %row = mgpu.block_id x"                                               \
  "\n    %s = mgpu.smem.alloc \"s\" : !mgpu.smem<1x128xf32>"                   \
  "\n    %a = mgpu.load %x[%row, %c0]"                                         \
  "\n        : memref<64x128xf32> -> tensor<1x128xf32>"                        \
  "\n    %b = arith.addf %a, %a : tensor<1x128xf32>"                           \
  "\n    mgpu.store %b to %s : tensor<1x128xf32> to !mgpu.smem<1x128xf32>"     \
  "\n" fence "\n    mgpu.tma.store %s to %y[%row, %c0]"                        \
  "\n        : !mgpu.smem<1x128xf32> to memref<64x128xf32>"                    \
  "\n    mgpu.bulk.commit"                                                     \
  "\n    mgpu.bulk.wait 0"                                                     \
  "\n  }"                                                                      \
  "\n  mgpu.print \"run {}\", %id : i32"                                       \
  "\n  return %y : memref<64x128xf32>"                                         \
  "\n}"

static const char right[] = KERNEL("mgpu.fence.proxy_async smem");
static const char wrong[] = KERNEL("");

enum { Rows = 64, Columns = 128, Elements = Rows * Columns, Rounds = 8 };
static const int64_t shape[] = {Rows, Columns};

static MgpuiProgram *compile(const char *source, const char *name) {
  return mgpuiProgramCreate(source, strlen(source), name, "");
}

/// Runs on values that depend on `id`, and checks the results and the output.
static MgpuiRun *runChecked(const MgpuiProgram *program, int32_t id,
                            const char *option) {
  float x[Elements];
  for (int i = 0; i < Elements; ++i)
    x[i] = (float)(i + id);
  MgpuiArray inputs[] = {{"f32", shape, 2, x, MgpuiUseIn},
                         {"i32", NULL, 0, &id, MgpuiUseIn}};
  MgpuiRun *run = mgpuiRunCreate(program, inputs, 2, &option, 1);
  const char *error = mgpuiRunGetError(run);
  require(!error, error, __LINE__);

  REQUIRE(mgpuiRunGetNumResults(run) == 1);
  MgpuiArray y = mgpuiRunGetResult(run, 0);
  REQUIRE(strcmp(y.elementType, "f32") == 0);
  REQUIRE(y.rank == 2 && y.shape[0] == Rows && y.shape[1] == Columns);
  for (int i = 0; i < Elements; ++i)
    REQUIRE(((const float *)y.data)[i] == 2 * x[i]);

  size_t size = 0;
  const char *output = mgpuiRunGetOutput(run, &size);
  char *end = NULL;
  REQUIRE(strncmp(output, "run ", 4) == 0);
  REQUIRE(strtol(output + 4, &end, 10) == id && end + 1 == output + size);
  return run;
}

static void printReport(void) {
  MgpuiProgram *program = compile(wrong, "wrong.mlir");
  REQUIRE(!mgpuiProgramNeedsValues(program, 0));
  MgpuiRun *run = runChecked(program, 7, "log-block=3");
  mgpuiProgramDestroy(program);
  REQUIRE(strcmp(mgpuiRunGetVerdict(run), "failed") == 0);
  REQUIRE(!mgpuiRunGetResult(run, 1).elementType);
  size_t size = 0;
  REQUIRE(contains(mgpuiRunGetLog(run, &size), "(3, 0, 0)"));
  puts(mgpuiRunGetReport(run));
  mgpuiRunDestroy(run);
}

static void printMerged(void) {
  MgpuiProgram *program = compile(wrong, "wrong.mlir");
  MgpuiRun *run = runChecked(program, 7, "seed=0");
  const char *json = mgpuiRunGetReport(run);
  MgpuiReport *merged = mgpuiReportCreate();
  REQUIRE(contains(mgpuiReportGetJson(merged), "incomplete"));
  REQUIRE(!mgpuiReportAdd(merged, json, strlen(json)));
  REQUIRE(contains(mgpuiReportAdd(merged, json, 100), "no report"));
  REQUIRE(contains(mgpuiReportAdd(merged, "{}", 2), "report.version"));
  REQUIRE(!mgpuiReportAdd(merged, json, strlen(json)));
  printf("[%s, %s]\n", json, mgpuiReportGetJson(merged));
  mgpuiReportDestroy(merged);
  mgpuiRunDestroy(run);
  mgpuiProgramDestroy(program);
}

static void requireRefusal(const MgpuiProgram *program, MgpuiArray x,
                           const char *option, const char *reason) {
  int32_t id = 0;
  MgpuiArray inputs[] = {x, {"i32", NULL, 0, &id, MgpuiUseIn}};
  MgpuiRun *run = mgpuiRunCreate(program, inputs, 2, &option, 1);
  require(contains(mgpuiRunGetError(run), reason), reason, __LINE__);
  REQUIRE(!*mgpuiRunGetVerdict(run) && !*mgpuiRunGetReport(run));
  REQUIRE(mgpuiRunGetNumResults(run) == 0);
  mgpuiRunDestroy(run);
}

static void checkErrors(void) {
  static float values[Elements];
  const MgpuiArray x = {"f32", shape, 2, values, MgpuiUseIn};
  MgpuiProgram *program = compile("mgpu.nonsense", "bad.mlir");
  REQUIRE(contains(mgpuiProgramGetError(program), "bad.mlir:1:1: error"));
  requireRefusal(program, x, "seed=0", "mgpu.nonsense");
  mgpuiProgramDestroy(program);

  static char deep[1 << 20];
  for (size_t i = 0; i + 1 < sizeof deep; ++i)
    deep[i] = "module{"[i % 7];
  program = compile(deep, "deep.mlir");
  REQUIRE(contains(mgpuiProgramGetError(program), "nest"));
  mgpuiProgramDestroy(program);

  program = compile("\xEF\xBB\xBF" KERNEL(""), "marked.mlir");
  REQUIRE(!mgpuiProgramGetError(program));
  requireRefusal(program, x, "colour=red", "there is no option 'colour'");
  requireRefusal(program, (MgpuiArray){"f33", shape, 2, values, MgpuiUseIn},
                 "seed=0", "there is no element type 'f33'");
  requireRefusal(program, (MgpuiArray){NULL, shape, 2, values, MgpuiUseIn},
                 "seed=0", "argument 0: its element type is null");
  requireRefusal(program, (MgpuiArray){"f32", NULL, 2, values, MgpuiUseIn},
                 "seed=0", "argument 0: its shape is null");
  requireRefusal(program, (MgpuiArray){"f32", shape, 2, NULL, MgpuiUseIn},
                 "seed=0", "argument 0: it has no values");
  mgpuiProgramDestroy(program);
}

static float clearUnder(const char *option, const char *after, MgpuiUse use) {
  char text[400];
  snprintf(text, sizeof text,
           "func.func @main(%%x: memref<f32>) {"
           "  %%zero = arith.constant 0.0 : f32"
           "  %%no = arith.constant false"
           "  mgpu.launch { mgpu.store %%zero to %%x : f32 to memref<f32> }"
           "  %s return }",
           after);
  MgpuiProgram *program = compile(text, "clear.mlir");
  float x = 5;
  MgpuiArray input = {"f32", NULL, 0, &x, use};
  MgpuiRun *run = mgpuiRunCreate(program, &input, 1, &option, 1);
  require(!mgpuiRunGetError(run), mgpuiRunGetError(run), __LINE__);
  mgpuiRunDestroy(run);
  mgpuiProgramDestroy(program);
  return x;
}

static void checkArrays(void) {
  REQUIRE(clearUnder("seed=0", "", MgpuiUseInOut) == 0);
  REQUIRE(clearUnder("seed=0", "mgpu.assert %no, \"no\"", MgpuiUseInOut) == 5);
  for (MgpuiUse use = MgpuiUseIn; use <= MgpuiUseOut; ++use)
    REQUIRE(clearUnder("sync-only=true", "", use) == 5);
}

typedef struct Job {
  const char *source, *name, *option, *verdict;
  int32_t id;
  /// If null, each round compiles a program of its own.
  const MgpuiProgram *shared;
  char *reports[Rounds];
} Job;

static pthread_barrier_t together;

static char *getReport(const Job *job, int round) {
  MgpuiProgram *own = job->shared ? NULL : compile(job->source, job->name);
  MgpuiRun *run =
      runChecked(own ? own : job->shared, job->id + round, job->option);
  REQUIRE(strcmp(mgpuiRunGetVerdict(run), job->verdict) == 0);
  char *report = strdup(mgpuiRunGetReport(run));
  mgpuiRunDestroy(run);
  mgpuiProgramDestroy(own);
  return report;
}

static void *work(void *argument) {
  Job *job = argument;
  for (int round = 0; round < Rounds; ++round) {
    pthread_barrier_wait(&together);
    job->reports[round] = getReport(job, round);
  }
  return NULL;
}

/// Each job must get the report beside the other that it gets alone.
static void runTogether(Job first, Job second) {
  Job jobs[] = {first, second};
  pthread_t threads[2];
  REQUIRE(pthread_barrier_init(&together, NULL, 2) == 0);
  for (int i = 0; i < 2; ++i)
    REQUIRE(pthread_create(&threads[i], NULL, work, &jobs[i]) == 0);
  for (int i = 0; i < 2; ++i)
    pthread_join(threads[i], NULL);
  pthread_barrier_destroy(&together);
  for (int i = 0; i < 2; ++i) {
    char *alone = getReport(&jobs[i], 0);
    for (int round = 0; round < Rounds; ++round) {
      REQUIRE(strcmp(jobs[i].reports[round], alone) == 0);
      free(jobs[i].reports[round]);
    }
    free(alone);
  }
}

static void checkThreads(void) {
  // This comes first, so that the threads also meet in LLVM's initialisation.
  runTogether(
      (Job){right, "a.mlir", "arch=sm_100a", "verified", 100, NULL, {0}},
      (Job){wrong, "b.mlir", "arch=sm_90a", "failed", 200, NULL, {0}});
  MgpuiProgram *shared = compile(wrong, "c.mlir");
  runTogether((Job){NULL, NULL, "checks=false", "passed", 300, shared, {0}},
              (Job){NULL, NULL, "checks=true", "failed", 400, shared, {0}});
  mgpuiProgramDestroy(shared);
}

int main(int argc, char **argv) {
  REQUIRE(argc == 2);
  if (strcmp(argv[1], "report") == 0) {
    printReport();
  } else if (strcmp(argv[1], "merge") == 0) {
    printMerged();
  } else if (strcmp(argv[1], "errors") == 0) {
    checkErrors();
  } else if (strcmp(argv[1], "arrays") == 0) {
    checkArrays();
  } else {
    REQUIRE(strcmp(argv[1], "threads") == 0);
    checkThreads();
  }
  return 0;
}
