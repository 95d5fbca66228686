//===- Registers.h - PTX's registers as SSA values --------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_REGISTERS_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_REGISTERS_H

#include "NVVMToMGPU/Ptx/Syntax.h"
#include "NVVMToMGPU/Words.h"

namespace mgpu {

/// The value of each register at the point where `builder` inserts.
class Registers {
public:
  Registers(WordBuilder &builder, llvm::ArrayRef<ptx::ScalarType> declared);

  unsigned add(ptx::ScalarType type);
  mlir::Type getType(unsigned number) const { return types[number]; }

  /// One that was never written holds zero.
  mlir::Value read(unsigned number);
  Words read(llvm::ArrayRef<unsigned> numbers);
  void write(unsigned number, mlir::Value word);
  void write(llvm::ArrayRef<unsigned> numbers, mlir::ValueRange words);

  /// `build` may write only the registers `written`.
  void buildIf(mlir::Value condition, llvm::ArrayRef<unsigned> written,
               llvm::function_ref<void()> build);

  WordBuilder &builder;

private:
  WordTypes types;
  Words values;
};

/// Adds the registers that `operand` names.
void collectRegisters(const ptx::Operand &operand,
                      llvm::SmallVectorImpl<unsigned> &numbers);

/// Returns the leading operands that the instruction writes.
llvm::ArrayRef<ptx::Operand>
getDestinations(const ptx::Instruction &instruction);

/// Returns whether the guard lets the instruction run.
mlir::Value emitGuard(const ptx::Instruction &instruction,
                      Registers &registers);

/// Takes any but a branch. One that is malformed becomes `mgpu.unsupported`.
void emitInstruction(const ptx::Instruction &instruction, Registers &registers);

/// The registers below `outputs` are read afterwards.
void emitBody(ptx::Body body, Registers &registers, unsigned outputs);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_REGISTERS_H
