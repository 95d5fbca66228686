//===- Interpreter.h - Compiles and runs a program --------------*- C++ -*-===//

#ifndef MGPU_INTERPRETER_INTERPRETER_H
#define MGPU_INTERPRETER_INTERPRETER_H

#include "mgpu/Interpreter/Call.h"
#include "mgpu/Report/Report.h"
#include "mgpu/Runtime/Array.h"
#include "mgpu/Runtime/Options.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace mgpu {

/// Applies "NAME=LEVEL" or "NAME@PLACE=LEVEL", as docs/findings.md specifies.
llvm::Error setSeverity(rt::Severities &severities, llvm::StringRef setting);

/// An argument or a result of the entry function.
struct Parameter {
  /// What findings and errors call it.
  std::string name;
  /// A memref, or for an argument also a scalar.
  mlir::Type type;
  rt::ElementType elementType;

  /// Fails unless `array` has this element type, rank and static sizes.
  llvm::Error check(const rt::Array &array) const;
};

/// The function that a run starts in.
struct Entry {
  /// With no name, takes `main`, or else the only public function, or else the
  /// only kernel. Its arguments are the inputs of `call`, if it has needed
  /// them.
  static llvm::Expected<Entry> find(mlir::ModuleOp module, llvm::StringRef name,
                                    const Call &call = {});
  /// Returns whether that needs `call.inputs`, as for a kernel or an
  /// `llvm.func`.
  static llvm::Expected<bool> needsInputs(mlir::ModuleOp module,
                                          llvm::StringRef name,
                                          const Call &call = {});

  rt::Arch inferArch() const { return arch; }

  mlir::Operation *function;
  std::vector<Parameter> arguments;
  size_t numResults;
  /// What the module asks for with `mgpu.severity`.
  rt::Severities severities = {};
  /// The one that its kernels name, or else the oldest that has their ops.
  rt::Arch arch = rt::Arch::Sm90a;
  /// What the module says that it was made from, and about its buffers.
  std::optional<rt::Language> frontEnd = {};
  rt::Vocabulary vocabulary = {};
  /// The module of `function`, if that is a copy with additions.
  std::shared_ptr<mlir::OwningOpRef<mlir::ModuleOp>> copy = {};
};

struct Run {
  rt::Outcome outcome;
  /// Empty if the program was stopped early.
  std::vector<rt::Array> results;
  std::vector<mlir::Location> sites;
  /// Stands in for `rt::noSite`.
  mlir::Location entryLocation;

  mlir::Location getLocation(rt::Site site) const;
  std::optional<SourcePosition> getPosition(rt::Site site) const;

  /// Sends each finding to the context's diagnostic handlers.
  void emitDiagnostics() const;
  /// The same for a reader: with explanations, and with each consequence as a
  /// note of its cause.
  void emitExplained() const;
};

/// Adds the dialects that `interpret` loads. A pass that calls it needs them.
void getInterpreterDialects(mlir::DialectRegistry &registry);

/// An array for a parameter, which has passed `Parameter::check`.
struct Input {
  enum class Use : uint8_t {
    /// What the program writes to it is not wanted.
    In,
    InOut,
    /// It starts as unwritten memory.
    Out,
  };

  rt::Array array;
  Use use = Use::In;
};

/// Machine code for an entry function. Runs share no state, and may overlap.
class Program {
public:
  /// Leaves the IR as it is. Its context must have the dialects of
  /// `registerDialects`, and both must outlive the program, which is compiled
  /// when it first runs. Whatever cannot be compiled becomes a finding.
  explicit Program(const Entry &entry);
  ~Program();

  /// Returns whether a run with `syncOnly` reads the argument at `index`. If
  /// not, its array needs no data.
  bool needsValues(size_t index) const;

  /// May write to any input.
  Run run(llvm::ArrayRef<Input> inputs, rt::Options options) const;

private:
  Entry entry;
  std::unique_ptr<class Compilations> compilations;
};

/// Compiles `entry` and runs it once.
Run interpret(const Entry &entry, llvm::ArrayRef<rt::Array> arguments,
              const rt::Options &options);

} // namespace mgpu

#endif // MGPU_INTERPRETER_INTERPRETER_H
