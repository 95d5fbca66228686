//===- WarpAssembler.h - Lays out a warp's code and registers ---*- C++ -*-===//

#ifndef MGPU_LIB_INTERPRETER_WARPASSEMBLER_H
#define MGPU_LIB_INTERPRETER_WARPASSEMBLER_H

#include "mgpu/Runtime/WarpCode.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Constants.h"

#include <vector>

namespace mgpu {

/// A register that has no place yet, or a constant.
struct WarpValue {
  rt::Register::Bank bank = rt::Register::Constants;
  /// Counts the registers of a function, or the bytes of the constants.
  uint32_t index = 0;
  int bits = 64;

  bool isWide() const { return bits > 32; }
};

/// Takes functions whose values each have a register of their own, and lets
/// those share one that are never needed at the same time.
class WarpAssembler {
public:
  using Label = uint32_t;

  explicit WarpAssembler(llvm::LLVMContext &context) : context(context) {}

  WarpValue makeValue(int bits);
  WarpValue getConstant(uint64_t value, int bits);
  /// Takes an address that only the linker knows.
  WarpValue getAddress(llvm::Constant *address);

  Label makeLabel();
  void place(Label label) { places[label] = words.size(); }

  /// These enclose a function. The second returns false if it is too large.
  void startFunction(Label label, llvm::ArrayRef<WarpValue> parameters);
  [[nodiscard]] bool endFunction(int64_t stackBytes);

  /// Starts an op. The others add its fields.
  WarpAssembler &add(rt::WarpOp op);
  WarpAssembler &number(uint32_t value);
  WarpAssembler &target(Label label);
  WarpAssembler &use(const WarpValue &value);
  WarpAssembler &useAll(llvm::ArrayRef<WarpValue> values);
  WarpAssembler &list(llvm::ArrayRef<WarpValue> values) {
    return number(values.size()).useAll(values);
  }

  llvm::Constant *takeCode();
  llvm::Constant *takeConstants() const;

private:
  /// The places of the first and the last op that need a register.
  struct Life {
    uint32_t first = UINT32_MAX, last = 0;
    bool isWide;
  };

  WarpValue addConstant(llvm::Constant *element, int bits);
  void extendOverLoops();
  int64_t assignOffsets(std::vector<int64_t> &offsets) const;

  llvm::LLVMContext &context;
  std::vector<uint32_t> words;
  std::vector<std::optional<uint32_t>> places;
  /// The words that hold a label.
  std::vector<uint32_t> jumps;
  std::vector<llvm::Constant *> constants;
  llvm::DenseMap<llvm::Constant *, uint32_t> constantOffsets;
  uint32_t constantBytes = 0;

  // The rest is of the current function.
  uint32_t header = 0, op = 0;
  std::vector<Life> lives;
  std::vector<std::pair<uint32_t, WarpValue>> uses;
  /// The place of each loop's start, and that of its jump back.
  std::vector<std::pair<uint32_t, uint32_t>> loops;
};

} // namespace mgpu

#endif // MGPU_LIB_INTERPRETER_WARPASSEMBLER_H
