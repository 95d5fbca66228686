//===- ValuePatterns.cpp - Arithmetic with a GPU's own bits ---------------===//

#include "MGPUToRuntime/CallPatterns.h"

using namespace mlir;
using namespace mgpu;

void mgpu::populateValuePatterns(const TypeConverter &types, ModuleCalls &calls,
                                 RewritePatternSet &patterns) {
  CallPatterns adder{types, calls, patterns};
  adder.add<TileMmaOp>([](auto op, auto in, CallBuilder &emit) {
    ShapedType a = op.getA().getType(), b = op.getB().getType();
    return emit.makeTile(op.getType(), [&](Value result) {
      emit.call(MGPUI(mma),
                {emit.readTile(in.getA()), CallBuilder::typeCode(a),
                 emit.readTile(in.getB()), CallBuilder::typeCode(b),
                 emit.readTile(in.getAcc()),
                 CallBuilder::typeCode(op.getType()), a.getDimSize(0),
                 b.getDimSize(1), a.getDimSize(1), result});
    });
  });
}
