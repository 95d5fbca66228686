//===- RewriteOnce.h - Applies upstream patterns to chosen ops --*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_REWRITEONCE_H
#define MGPU_LIB_CONVERSION_REWRITEONCE_H

#include "mlir/IR/PatternMatch.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace mgpu {

/// Unlike upstream's drivers, this neither folds nor erases dead ops, whose
/// accesses and divisions are still to be checked.
inline void rewriteOnce(mlir::Operation *root, mlir::RewritePatternSet patterns,
                        llvm::function_ref<bool(mlir::Operation *)> isChosen) {
  mlir::FrozenRewritePatternSet frozen(std::move(patterns));
  mlir::PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  mlir::PatternRewriter rewriter(root->getContext());
  root->walk([&](mlir::Operation *op) {
    if (isChosen(op))
      std::ignore = applicator.matchAndRewrite(op, rewriter);
  });
}

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_REWRITEONCE_H
