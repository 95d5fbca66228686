//===- Registers.h - PTX's registers as SSA values --------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_REGISTERS_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_REGISTERS_H

#include "NVVMToMGPU/FlowGraph.h"
#include "NVVMToMGPU/Words.h"

#include "llvm/ADT/MapVector.h"

namespace mgpu {

/// The value of each register at the point where `builder` inserts.
class Registers {
public:
  Registers(WordBuilder &builder, llvm::ArrayRef<ptx::ScalarType> declared);

  /// Adds those at the end of `all` that are new.
  void declare(llvm::ArrayRef<ptx::ScalarType> all);
  mlir::Type getType(unsigned number) const { return types[number]; }

  bool isSet(unsigned number) const { return values[number] != nullptr; }

  /// One that is not set holds zero.
  mlir::Value read(unsigned number);
  Words read(llvm::ArrayRef<unsigned> numbers);
  void write(unsigned number, mlir::Value word);
  void write(llvm::ArrayRef<unsigned> numbers, mlir::ValueRange words);

  /// `build` may write only the registers `written`.
  void buildIf(mlir::Value condition, llvm::ArrayRef<unsigned> written,
               llvm::function_ref<void()> build);

  /// These take the count of writes at an earlier time.
  using Changes = llvm::MapVector<unsigned, mlir::Value>;
  size_t countWrites() const { return replaced.size(); }
  Changes listChanges(size_t since) const;
  void undoWrites(size_t since);

  /// Gives the builder the location of an instruction.
  void goTo(const ptx::Instruction &instruction) {
    if (locate)
      builder.setLoc(locate(instruction));
  }

  WordBuilder &builder;
  /// Empty for inline assembly, all of which is at one place.
  std::function<mlir::Location(const ptx::Instruction &)> locate;

private:
  WordTypes types;
  Words values;
  std::vector<std::pair<unsigned, mlir::Value>> replaced;
};

/// Adds a `registers.unset`, whose text says why, for each read of a register
/// that is not set. The `outputs` are read at the end.
void watchUnsetRegisters(ptx::Body &body, const Registers &registers,
                         llvm::ArrayRef<unsigned> outputs);

/// Registers become values, so the runtime sees neither a move of one nor a
/// write to it. Returns an instruction at which some path has one too near a
/// wgmma (WG2, WG3), or null.
const ptx::Instruction *findRenamedWgmmaRegister(const ptx::Body &body);

/// Returns whether the guard lets the instruction run.
mlir::Value emitGuard(const ptx::Instruction &instruction,
                      Registers &registers);

/// Returns the value of an operand that is a scalar.
mlir::Value emitSource(const ptx::Instruction &instruction, size_t operand,
                       Registers &registers);

/// Takes any but a branch. One that is malformed becomes `mgpu.unsupported`.
void emitInstruction(const ptx::Instruction &instruction, Registers &registers);

/// The registers `outputs` are read afterwards.
void emitBody(ptx::Body body, Registers &registers,
              llvm::ArrayRef<unsigned> outputs);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_REGISTERS_H
