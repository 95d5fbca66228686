//===- Patterns.h - The instruction of each op of NVVM ----------*- C++ -*-===//

#ifndef MGPU_LIB_CONVERSION_NVVMTOMGPU_PATTERNS_H
#define MGPU_LIB_CONVERSION_NVVMTOMGPU_PATTERNS_H

#include "NVVMToMGPU/Stages.h"

namespace mgpu {

/// A piece of an opcode, without its dot. An empty one is left out.
struct OpcodePart {
  OpcodePart(const char *text) : text(text) {}
  OpcodePart(llvm::StringRef text) : text(text) {}
  OpcodePart(std::string text) : text(std::move(text)) {}
  OpcodePart(const llvm::Twine &text) : text(text.str()) {}
  /// Most of NVVM's enumerators are spelt as in PTX.
  template <typename Enum>
    requires std::is_enum_v<Enum>
  OpcodePart(Enum value) : text(stringifyEnum(value)) {}

  std::string text;
};

inline OpcodePart when(bool isPresent, const OpcodePart &part) {
  return isPresent ? part : "";
}
inline OpcodePart when(mlir::Value optional, const OpcodePart &part) {
  return when(optional != nullptr, part);
}

/// Returns the state space of a pointer, which is empty for a generic one.
llvm::StringRef getStateSpace(mlir::Value pointer);

OpcodePart spellGroup(mlir::NVVM::CTAGroupKind group);

/// Values of any type, or a constant. A null value is left out.
struct PtxInput {
  PtxInput(mlir::Value value) : values(value ? 1 : 0, value) {}
  template <typename Type>
  PtxInput(mlir::detail::TypedValue<Type> value)
      : PtxInput(mlir::Value(value)) {}
  PtxInput(mlir::OperandRange values) : values(values) {}
  PtxInput(Words values) : values(std::move(values)) {}
  template <std::integral Integer>
  PtxInput(Integer number) : number(number) {}

  Words values;
  std::optional<uint32_t> number;
};

/// Builds what takes the place of one op.
class OpEmitter : public WordBuilder {
public:
  OpEmitter(mlir::Operation *op, WordTypes results)
      : WordBuilder(op), results(std::move(results)) {}

  /// Runs an instruction whose destinations are `results`.
  Words operator()(llvm::ArrayRef<OpcodePart> opcode,
                   llvm::ArrayRef<PtxInput> inputs = {});

  /// At first, the words of the op's results.
  WordTypes results;
};

/// A pattern returns words, of which the last are those of the op's results.
/// An operand called `predicate` is handled for it.
class PtxPatterns {
public:
  using Pattern = std::function<Words(mlir::Operation *, OpEmitter &)>;

  template <typename... Ops, typename Lower>
  void add(Lower lower) {
    ((patterns[mlir::TypeID::get<Ops>()] =
          [lower](mlir::Operation *op, OpEmitter &emit) {
            return lower(mlir::cast<Ops>(op), emit);
          }),
     ...);
  }

  /// For an op whose operands are the instruction's sources.
  template <typename Op>
  void addPlain(const char *opcode) {
    addPlain(mlir::TypeID::get<Op>(), opcode);
  }

  /// The result is empty if there is none.
  Pattern find(mlir::Operation *op) const {
    return patterns.lookup(op->getName().getTypeID());
  }

private:
  void addPlain(mlir::TypeID op, const char *opcode);

  llvm::DenseMap<mlir::TypeID, Pattern> patterns;
};

void addCopyInstructions(PtxPatterns &patterns);
void addMatrixInstructions(PtxPatterns &patterns);
void addSyncInstructions(PtxPatterns &patterns);
void addTcgen05Instructions(PtxPatterns &patterns);
void addValueInstructions(PtxPatterns &patterns);

/// Takes the name of an op or of an intrinsic, from after its `nvvm.`.
PtxPatterns::Pattern findSpecialRegister(llvm::StringRef name);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_NVVMTOMGPU_PATTERNS_H
