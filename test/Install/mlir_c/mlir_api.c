// Builds a module with MLIR's C API, checks it in a pipeline, and runs it.

#include "mgpu-c/Mlir.h"

#include "mlir-c/Pass.h"

#include <stdio.h>

static void print(MlirStringRef text, void *unused) {
  (void)unused;
  fwrite(text.data, 1, text.length, stdout);
}

int main(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mgpuiRegisterDialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, true);
  MlirDialectHandle handle = mlirGetDialectHandle__mgpu__();
  print(mlirDialectGetNamespace(mlirDialectHandleLoadDialect(handle, context)),
        NULL);
  MlirModule module = mlirModuleCreateParse(
      context, mlirStringRefCreateFromCString(
                   "gpu.module @m { gpu.func @k(%x: memref<4xi32>) kernel {"
                   "  %t = gpu.thread_id x"
                   "  %v = arith.index_cast %t : index to i32"
                   "  memref.store %v, %x[%t] : memref<4xi32>"
                   "  gpu.return } }"));

  mlirRegisterMGPUPasses();
  MlirPassManager passes = mlirPassManagerCreate(context);
  mlirOpPassManagerAddPipeline(
      mlirPassManagerGetAsOpPassManager(passes),
      mlirStringRefCreateFromCString("mgpu-check{input=4xi32=0 set=block=5}"),
      print, NULL);
  printf(" %d", mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(
                    passes, mlirModuleGetOperation(module))));

  MgpuiProgram *program =
      mgpuiProgramCreateFromModule(module, mlirStringRefCreateFromCString("k"));
  mlirPassManagerDestroy(passes);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  mlirDialectRegistryDestroy(registry);

  int32_t x[4] = {0};
  int64_t shape = 4;
  MgpuiArray array = {"i32", &shape, 1, x, MgpuiUseInOut};
  const char *option = "block=4";
  MgpuiRun *run = mgpuiRunCreate(program, &array, 1, &option, 1);
  printf(" %s %d\n", mgpuiRunGetVerdict(run), x[3]);
  mgpuiRunDestroy(run);
  mgpuiProgramDestroy(program);
}
