//===- Registers.h - PTX's registers as SSA values --------------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_REGISTERS_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_REGISTERS_H

#include "NVVMToMGPU/Words.h"
#include "mgpu/Ptx/Parser.h"

namespace mgpu {

/// The value of each register at the point where `builder` inserts.
class Registers {
public:
  Registers(WordBuilder &builder, llvm::ArrayRef<ptx::ScalarType> declared);

  unsigned add(ptx::ScalarType type);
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

  WordBuilder &builder;

private:
  WordTypes types;
  Words values;
};

/// Adds the registers that `operand` names.
void collectRegisters(const ptx::Operand &operand,
                      llvm::SmallVectorImpl<unsigned> &numbers);

llvm::SmallVector<unsigned>
listRegisters(llvm::ArrayRef<ptx::Operand> operands);

/// Adds a `registers.unset`, whose text says why, for each read of a register
/// that is not set. Those below `outputs` are read at the end.
void watchUnsetRegisters(ptx::Body &body, Registers &registers,
                         unsigned outputs);

/// Registers become values, so the runtime sees neither a move of one nor a
/// write to it. Returns whether some path has one too near a wgmma (WG2, WG3).
bool renamesWgmmaRegisters(const ptx::Body &body);

/// Returns whether the guard lets the instruction run.
mlir::Value emitGuard(const ptx::Instruction &instruction,
                      Registers &registers);

/// Takes any but a branch. One that is malformed becomes `mgpu.unsupported`.
void emitInstruction(const ptx::Instruction &instruction, Registers &registers);

/// The registers below `outputs` are read afterwards.
void emitBody(ptx::Body body, Registers &registers, unsigned outputs);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_REGISTERS_H
