//===- WarpArithmetic.h - LLVM's arithmetic as a warp's ops -----*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_WARPARITHMETIC_H
#define MGPU_LIB_INTERPRETER_WARPARITHMETIC_H

#include "WarpAssembler.h"

#include "llvm/IR/Instructions.h"

namespace mgpu {

/// The registers of one value of LLVM. An aggregate has one for each scalar in
/// it, and an integer of over 64 bits has two, low half first.
using WarpValues = llvm::SmallVector<WarpValue, 2>;

/// A warp computes in 32 or 64 bits, so this widens and narrows all the rest.
class WarpArithmetic {
public:
  explicit WarpArithmetic(WarpAssembler &code) : code(code) {}

  /// Takes an instruction and the registers of its operands. Returns nothing
  /// if it is not arithmetic.
  WarpValues compute(const llvm::Instruction &instruction,
                     llvm::ArrayRef<WarpValues> inputs);

  /// Adds an op that exists for both widths, and takes the width of `target`.
  void assign(const WarpValue &target, rt::WarpOp op,
              llvm::ArrayRef<WarpValue> inputs);
  /// Does so for a new value of the first input's type. It may overflow that.
  WarpValue apply(rt::WarpOp op, llvm::ArrayRef<WarpValue> inputs);
  WarpValue resize(WarpValue value, int bits, bool isSigned);

private:
  void addOp(rt::WarpOp op, const WarpValue &result,
             llvm::ArrayRef<WarpValue> inputs);
  WarpValue make(rt::WarpOp op, int bits, llvm::ArrayRef<WarpValue> inputs);
  WarpValue constantLike(const WarpValue &other, uint64_t value) {
    return code.getConstant(value, other.bits);
  }
  WarpValue trim(WarpValue value, int bits);
  WarpValue spreadSign(WarpValue value);

  WarpValue divide(const llvm::Instruction &division, WarpValue a, WarpValue b);
  WarpValue compare(llvm::CmpInst::Predicate predicate, WarpValue a,
                    WarpValue b);
  WarpValue classify(WarpValue value, unsigned classes);
  WarpValues computeBinary(const llvm::Instruction &instruction, WarpValue a,
                           WarpValue b);
  WarpValues computeLong(const llvm::Instruction &instruction,
                         llvm::ArrayRef<WarpValues> inputs);
  WarpValues convert(const llvm::CastInst &cast, WarpValue value);
  WarpValues call(const llvm::CallInst &call, llvm::ArrayRef<WarpValue> inputs);

  WarpAssembler &code;
};

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_WARPARITHMETIC_H
