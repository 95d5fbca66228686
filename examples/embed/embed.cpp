//===- embed.cpp - A compiler that checks the kernel it has built ---------===//
//
// Builds a kernel that doubles an array through shared memory, without its
// proxy fence and then with it. It runs each and reads the findings.
//
//===----------------------------------------------------------------------===//

#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"
#include "mgpu/Interpreter/Interpreter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"

#include <numeric>

using namespace mlir;
namespace rt = mgpu::rt;

static constexpr int64_t length = 128;

/// Findings come back with the locations that a compiler gives its ops.
static Location atLine(Builder &b, unsigned line) {
  return FileLineColLoc::get(b.getStringAttr("double.kernel"), line, 1);
}

static void buildKernel(OpBuilder &b, Value in, Value out, bool hasFence) {
  Type f32 = b.getF32Type();
  Value tile = mgpu::SmemAllocOp::create(
      b, atLine(b, 2), mgpu::SmemType::get(b.getContext(), length, f32), "tile",
      /*tiling=*/{}, /*swizzle=*/{}, /*parentUnion=*/{}, /*group=*/{},
      /*address=*/{});
  Value x =
      mgpu::LoadOp::create(b, atLine(b, 3), RankedTensorType::get(length, f32),
                           in, /*indices=*/{}, /*mask=*/{});
  Value doubled = arith::AddFOp::create(b, atLine(b, 3), x, x);
  mgpu::StoreOp::create(b, atLine(b, 3), doubled, tile, /*indices=*/{},
                        /*mask=*/{});
  if (hasFence)
    mgpu::FenceProxyAsyncOp::create(b, atLine(b, 4), mgpu::FenceSpaceAttr());
  mgpu::TmaStoreOp::create(b, atLine(b, 5), tile, out, /*indices=*/{},
                           /*predicate=*/{}, /*reduction=*/{});
  mgpu::BulkCommitOp::create(b, atLine(b, 6));
  mgpu::BulkWaitOp::create(b, atLine(b, 6), /*pending=*/0);
  mgpu::YieldOp::create(b, atLine(b, 7));
}

static OwningOpRef<ModuleOp> buildProgram(MLIRContext &context, bool hasFence) {
  OpBuilder b(&context);
  Location start = atLine(b, 1);
  OwningOpRef<ModuleOp> module = ModuleOp::create(start);
  b.setInsertionPointToStart(module->getBody());
  Type array = MemRefType::get(length, b.getF32Type());
  auto host = func::FuncOp::create(b, start, "main",
                                   b.getFunctionType({array, array}, {}));
  b.setInsertionPointToStart(host.addEntryBlock());
  auto launch = mgpu::LaunchOp::create(b, start, /*grid=*/ValueRange(),
                                       /*warpgroups=*/1, /*registers=*/{},
                                       /*cluster=*/{});
  func::ReturnOp::create(b, start);
  b.createBlock(&launch.getKernel());
  buildKernel(b, host.getArgument(0), host.getArgument(1), hasFence);
  return module;
}

static rt::Array borrow(std::vector<float> &values) {
  return {rt::ElementType::F32,
          {length},
          {rt::Bytes(), reinterpret_cast<std::byte *>(values.data())}};
}

static llvm::Error check(ModuleOp module) {
  if (failed(verify(module)))
    return llvm::createStringError("the module is not valid");
  llvm::Expected<mgpu::Entry> entry = mgpu::Entry::find(module, "main");
  if (!entry)
    return entry.takeError();

  std::vector<float> in(length), out(length);
  std::iota(in.begin(), in.end(), 0.0F);
  mgpu::Program program(*entry);
  mgpu::Run run = program.run(
      {{borrow(in)}, {borrow(out), mgpu::Input::Use::Out}}, rt::Options());

  llvm::raw_ostream &os = llvm::outs();
  for (const rt::Finding &finding : run.outcome.findings) {
    os << run.getLocation(finding.site) << ": " << mgpu::formatHeadline(finding)
       << "\n";
    for (const rt::Note &note : finding.notes)
      os << run.getLocation(note.site) << ": " << note.message << "\n";
    os << "fix: " << finding.fix << "\n";
  }
  os << rt::getName(run.outcome.verdict) << ", and the outputs add up to "
     << static_cast<int>(std::accumulate(out.begin(), out.end(), 0.0F)) << "\n";
  return llvm::Error::success();
}

int main() {
  DialectRegistry registry;
  mgpu::registerDialects(registry);
  MLIRContext context(registry);
  context
      .loadDialect<mgpu::MGPUDialect, arith::ArithDialect, func::FuncDialect>();
  llvm::ExitOnError exitOnError("error: ");
  for (bool hasFence : {false, true})
    exitOnError(check(*buildProgram(context, hasFence)));
}
