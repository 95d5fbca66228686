//===- MutateSync.cpp - The pass that lists and applies mutations ---------===//

#include "mgpu/Transforms/Mutation.h"
#include "mgpu/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mgpu {
#define GEN_PASS_DEF_MUTATESYNC
#include "mgpu/Transforms/Passes.h.inc"
} // namespace mgpu

using namespace mlir;
using namespace mgpu;

static void list(ArrayRef<Mutation> mutations, raw_ostream &out) {
  for (auto [index, mutation] : llvm::enumerate(mutations)) {
    out << index + 1 << '\t' << getName(mutation.kind) << '\t'
        << mutation.op->getName() << '\t'
        << (mutation.passed ? mutation.passed->getName().getStringRef() : "-");
    mutation.op->getLoc()->walk([&](Location part) {
      if (auto position = dyn_cast<FileLineColRange>(part))
        out << '\t' << position.getFilename().getValue() << ':'
            << position.getStartLine() << ':' << position.getStartColumn();
      return WalkResult::advance();
    });
    out << '\n';
  }
  out.flush();
}

static void announce(const Mutation &mutation, unsigned number) {
  InFlightDiagnostic remark = emitRemark(mutation.op->getLoc());
  remark << "mutant " << number << ": " << getName(mutation.kind) << " "
         << mutation.op->getName();
  if (mutation.passed)
    remark.attachNote(mutation.passed->getLoc())
        << "past this " << mutation.passed->getName();
}

namespace {
class MutateSyncPass : public mgpu::impl::MutateSyncBase<MutateSyncPass> {
public:
  using Base::Base;

protected:
  void runOnOperation() override {
    std::vector<Mutation> mutations = findMutations(getOperation());
    if (mutant == 0) {
      list(mutations, llvm::outs());
      markAllAnalysesPreserved();
      return;
    }
    if (mutant > mutations.size()) {
      emitError(getOperation().getLoc())
          << "there is no mutant " << mutant.getValue() << "; the module has "
          << mutations.size();
      signalPassFailure();
      return;
    }
    announce(mutations[mutant - 1], mutant);
    mutations[mutant - 1].apply();
  }
};
} // namespace
