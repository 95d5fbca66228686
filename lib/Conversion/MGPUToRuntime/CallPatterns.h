//===- CallPatterns.h - One function for each op ----------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_MGPUTORUNTIME_CALLPATTERNS_H
#define MGPU_LIB_CONVERSION_MGPUTORUNTIME_CALLPATTERNS_H

#include "MGPUToRuntime/Stages.h"

#include "mlir/Transforms/DialectConversion.h"

namespace mgpu {

/// Replaces an op by what a function emits. An op with a predicate is emitted
/// under it.
template <typename OpT>
class CallPattern : public mlir::OpConversionPattern<OpT> {
public:
  using Adaptor = typename OpT::Adaptor;
  /// Returns the op's result, or null if it has none.
  using Emit = mlir::Value (*)(OpT, Adaptor, CallBuilder &);

  CallPattern(const mlir::TypeConverter &types, ModuleCalls &calls, Emit emit)
      : mlir::OpConversionPattern<OpT>(types, calls.module.getContext()),
        calls(calls), emit(emit) {}

  mlir::LogicalResult
  matchAndRewrite(OpT op, Adaptor operands,
                  mlir::ConversionPatternRewriter &rewriter) const override {
    CallBuilder builder(calls, rewriter, op.getLoc());
    mlir::Value predicate, result;
    if constexpr (requires { operands.getPredicate(); })
      predicate = operands.getPredicate();
    builder.when(predicate, [&] { result = emit(op, operands, builder); });
    if (result)
      rewriter.replaceOp(op, result);
    else
      rewriter.eraseOp(op);
    return mlir::success();
  }

private:
  ModuleCalls &calls;
  Emit emit;
};

struct CallPatterns {
  template <typename OpT>
  void add(typename CallPattern<OpT>::Emit emit) {
    patterns.add<CallPattern<OpT>>(types, calls, emit);
  }

  const mlir::TypeConverter &types;
  ModuleCalls &calls;
  mlir::RewritePatternSet &patterns;
};

template <typename Adaptor>
Argument getSlot(Adaptor in) {
  return {in.getSlot(), 0};
}

inline int getSignalFlags(mlir::Value multicast, bool paired) {
  return (multicast ? MgpuiSignalMulticast : 0) |
         (paired ? MgpuiSignalPaired : 0);
}

inline MgpuiReduction toRuntime(std::optional<Reduction> reduction) {
  static constexpr std::array codes = {
      MgpuiReduceAdd, MgpuiReduceMin, MgpuiReduceMax, MgpuiReduceInc,
      MgpuiReduceDec, MgpuiReduceAnd, MgpuiReduceOr,  MgpuiReduceXor};
  return reduction ? codes[static_cast<size_t>(*reduction)] : MgpuiReduceNone;
}

/// Returns the start of a box in each dimension of `ref`.
inline mlir::Value getStarts(CallBuilder &emit, mlir::ShapedType ref,
                             mlir::ValueRange indices) {
  Arguments starts(indices.begin(), indices.end());
  starts.resize(ref.getRank(), 0);
  return emit.array(starts);
}

/// Returns one entry for each dimension of `ref`: ones, and then `trailing`.
template <typename Range>
mlir::Value padWithOnes(CallBuilder &emit, mlir::ShapedType ref,
                        const Range &trailing) {
  Arguments entries(ref.getRank() - trailing.size(), 1);
  entries.append(trailing.begin(), trailing.end());
  return emit.array(entries);
}

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_MGPUTORUNTIME_CALLPATTERNS_H
