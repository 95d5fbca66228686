//===- WgmmaChains.h - Joins the wgmmas of one accumulator ------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_MGPUTORUNTIME_WGMMACHAINS_H
#define MGPU_LIB_CONVERSION_MGPUTORUNTIME_WGMMACHAINS_H

#include "mgpu/Dialect/Dialect.h"

namespace mgpu {

/// One instruction that stands for `steps` wgmmas. Its inputs are the first
/// one's accumulator, and then the other inputs of each.
struct WgmmaChain {
  PtxOp op;
  int steps;
  llvm::SmallVector<mlir::Value> getRegistersOfA();
};

/// Joins the wgmmas of `block` that come from one place in the source, and
/// follow each other on one accumulator with only arithmetic in between. The
/// lanes then meet once for all of them. Returns every chain, even of one.
llvm::SmallVector<WgmmaChain> joinWgmmaChains(mlir::Block &block);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_MGPUTORUNTIME_WGMMACHAINS_H
