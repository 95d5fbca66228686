//===- Flattener.h - Rewrites a program on scalars --------------*- C++ -*-===//
//
// The flattener reads one module and writes another, with one rule for each op.
// Dialect conversion would do, but it takes several times as long on a kernel
// whose every register passes through a struct, and it cannot inline.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_LIB_CONVERSION_GPUTOMGPU_FLATTENER_H
#define MGPU_LIB_CONVERSION_GPUTOMGPU_FLATTENER_H

#include "GPUToMGPU/Layout.h"
#include "GPUToMGPU/ScalarBuilder.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mgpu {

/// What a rule gives: the scalars of all the op's results, which may be cut
/// differently from their types, or else a refusal.
struct Outcome {
  Outcome() = default;
  Outcome(mlir::Value scalar) : scalars{scalar} {}
  Outcome(Scalars scalars) : scalars(std::move(scalars)) {}
  Outcome(llvm::ArrayRef<mlir::Value> scalars) : scalars(scalars) {}

  /// `form` follows "... is not modelled ".
  static Outcome refuse(const llvm::Twine &form) {
    Outcome outcome;
    outcome.refusal = form.str();
    return outcome;
  }

  Scalars scalars;
  std::optional<std::string> refusal;
};

class Flattener;

class Rules {
public:
  using Rule = std::function<Outcome(Flattener &, mlir::Operation *)>;

  Rules();

  /// `rule` takes the flattener and an op of any of these types.
  template <typename... Ops, typename Callable>
  void add(Callable rule) {
    (add(Ops::getOperationName(),
         [rule](Flattener &f, mlir::Operation *op) -> Outcome {
           return rule(f, llvm::cast<Ops>(op));
         }),
     ...);
  }
  /// `name` is that of an op, or of a dialect for its ops that have no rule.
  void add(llvm::StringRef name, Rule rule) { byName[name] = std::move(rule); }

  const Rule *find(mlir::Operation *op) const;

private:
  llvm::StringMap<Rule> byName;
};

/// Shared memory that a pointer into it may not leave.
struct SharedRegion {
  /// Its address in the shared space, and its size.
  mlir::Value start, bytes;
  /// As findings give it.
  std::string name;
};

struct SharedAllocation : SharedRegion {
  /// What the program declares.
  int64_t alignment = 1;
  /// Both are null for dynamic shared memory.
  SmemAllocOp op = {};
  mlir::Operation *declaration = nullptr;
};

/// The launch whose body is being written.
struct Kernel {
  Kernel(LaunchLanesOp launch, mlir::Operation *source)
      : launch(launch), source(source) {}

  LaunchLanesOp launch;
  /// The launch or the function that has the body.
  mlir::Operation *source;
  /// Special registers that never change, which are read once.
  llvm::StringMap<mlir::Value> registers;
  /// The addresses of shared globals.
  llvm::DenseMap<mlir::Operation *, mlir::Value> globals;
  llvm::SmallVector<SharedAllocation, 4> shared;
  std::optional<SharedAllocation> dynamic;
  /// Where it takes dynamic shared memory that is not an external symbol.
  std::optional<mlir::Location> definedDynamic;
  llvm::SmallVector<SharedRegion> views;
  /// The instructions whose indices have been checked against an allocation.
  llvm::DenseSet<mlir::Operation *> bounded;
  /// The source's loads that LLVM takes to be of memory that does not change.
  llvm::DenseSet<mlir::Operation *> invariantLoads;
  /// Counts the allocas of the current call that it must free when it returns.
  int64_t stackGrowths = 0;
  /// The functions that are being inlined.
  llvm::SmallVector<mlir::Operation *> callers;
  /// The target's functions for those that it does not inline, and the ops that
  /// hold their bodies meanwhile.
  llvm::MapVector<mlir::Operation *, mlir::FunctionOpInterface> callees;
  llvm::SmallVector<mlir::Operation *> calleeHolders;
};

class Flattener : public ScalarBuilder {
public:
  Flattener(mlir::ModuleOp source, mlir::ModuleOp target, const Rules &rules);

  /// Writes each public function, and all that it reaches.
  mlir::LogicalResult run();

  /// These take values of the source, whose types are modelled.
  llvm::ArrayRef<mlir::Value> get(mlir::Value value) {
    return scalars.lookup(value);
  }
  mlir::Value getOne(mlir::Value value) { return get(value).front(); }
  Scalars getAll(mlir::ValueRange values);
  /// Takes one of `values` for each entry that is dynamic.
  Scalars getMixed(llvm::ArrayRef<int64_t> entries, mlir::ValueRange values);
  void bind(mlir::ValueRange values, mlir::ValueRange to);

  bool isModelled(mlir::Type type) { return types.find(type).has_value(); }
  llvm::ArrayRef<mlir::Type> getTypes(mlir::Type type) {
    return types.find(type).value_or(llvm::ArrayRef<mlir::Type>());
  }
  llvm::SmallVector<mlir::Type> getAllTypes(mlir::TypeRange all);

  /// Writes a region's ops in place, and returns the operands of its
  /// terminator.
  Outcome inlineRegion(mlir::Region &region, mlir::ValueRange arguments);
  /// Writes all but the terminator.
  void flattenBody(mlir::Block &block);

  /// Adds a function like `callee` to the target, on scalars and with no body.
  mlir::FunctionOpInterface declare(mlir::FunctionOpInterface callee);
  /// Returns the function that host code calls in place of `callee`.
  mlir::FunctionOpInterface getCallee(mlir::FunctionOpInterface callee);

  /// Runs `build` at the start of the kernel, where all of it sees the value.
  mlir::Value atKernelStart(llvm::function_ref<mlir::Value()> build);
  /// Returns a special register that never changes, as an i32.
  mlir::Value readRegister(const llvm::Twine &name);

  /// Null in host code.
  Kernel *kernel = nullptr;
  mlir::SymbolTableCollection symbols;
  mlir::SymbolTable target;
  /// The target's copies of the source's symbols.
  llvm::DenseMap<mlir::Operation *, mlir::Operation *> copies;
  /// Outlining gives each `gpu.launch` its own copy of a global.
  llvm::DenseMap<std::pair<mlir::Operation *, mlir::Operation *>,
                 mlir::Operation *>
      outlinedCopies;
  /// Whether the program tells the host's memory from the device's, as one with
  /// a launch of the `gpu` dialect does.
  bool hasHostMemory = false;
  /// Whether it has any launch or task.
  bool hasOtherAgents = false;
  /// The source's functions whose addresses are taken.
  llvm::SetVector<mlir::Operation *> addressedFunctions;
  /// Counts the parallel loops that the code being written may run in.
  int parallelDepth = 0;
  /// The host's memrefs and their sizes, by their addresses.
  llvm::DenseMap<mlir::Value, std::pair<mlir::Value, Scalars>> memrefs;

private:
  void flatten(mlir::Operation *op);
  Outcome apply(mlir::Operation *op);
  void writeEntry(mlir::FunctionOpInterface function);
  Scalars writeBody(mlir::FunctionOpInterface function,
                    mlir::ValueRange arguments);

  mlir::ModuleOp source;
  const Rules &rules;
  bool hasParallelCalls = false;
  ScalarTypes types;
  llvm::BumpPtrAllocator storage;
  llvm::DenseMap<mlir::Value, llvm::ArrayRef<mlir::Value>> scalars;
  llvm::MapVector<mlir::Operation *, mlir::FunctionOpInterface> callees;
  /// Inlining can make a program exponentially larger.
  int64_t budget = 1 << 22;
};

/// Builds an op like `op`, without its regions, on other operands and types.
mlir::Operation *rebuild(Flattener &f, mlir::Operation *op,
                         mlir::ValueRange operands, mlir::TypeRange types);

/// Copies an op that the next conversion takes as it is.
Outcome keepOnHost(Flattener &f, mlir::Operation *op);

/// Writes `body` as work on the stream of `op`, if that takes or gives tokens.
/// Adds its token to the results.
Outcome putOnStream(Flattener &f, mlir::Operation *op,
                    llvm::function_ref<Outcome()> body);

void addAccessRules(Rules &rules);
void addAggregateRules(Rules &rules);
void addAllocationRules(Rules &rules);
void addArithmeticRules(Rules &rules);
void addAtomicRules(Rules &rules);
void addBoundsRules(Rules &rules);
void addCallRules(Rules &rules);
void addCollectiveRules(Rules &rules);
void addControlRules(Rules &rules);
void addCoroutineRules(Rules &rules);
void addGlobalRules(Rules &rules);
void addLaunchRules(Rules &rules);
void addParallelLoopRules(Rules &rules);
void addPrintRules(Rules &rules);
void addStackRules(Rules &rules);
void addStreamRules(Rules &rules);
void addViewRules(Rules &rules);

Outcome inlineFunction(Flattener &f, mlir::FunctionOpInterface callee,
                       mlir::ValueRange arguments);
mlir::Value getFunctionAddress(Flattener &f, mlir::Operation *function);
/// The first follows the body of a kernel, and the second its last change.
void writeKernelCallees(Flattener &f);
void moveKernelCallees(Kernel &kernel);

/// Returns nothing unless `name` is a function that MLIR's lowerings call.
std::optional<Outcome> callRunner(Flattener &f, llvm::StringRef name,
                                  mlir::ValueRange arguments,
                                  mlir::TypeRange types);

/// The same for MLIR's async runtime. It takes each argument as an i64.
std::optional<Outcome> callAsyncRuntime(Flattener &f, llvm::StringRef name,
                                        mlir::ValueRange words);

/// Returns the arguments of a `gpu.launch_func`, as its kernel takes them. Adds
/// the memory that holds some to `copies`.
Outcome passParameters(Flattener &f, mlir::Operation *launch,
                       mlir::FunctionOpInterface kernel, Scalars &copies);

/// Computes the initial values that are more than a constant.
void initializeGlobals(Flattener &f, mlir::ModuleOp source);

/// Returns whether `op` is in a loop whose iterations are to become threads.
bool isInUnmappedThreads(mlir::Operation *op);

/// Leaves an undefined value only where a run may need it.
void sinkUndefinedValues(mlir::ModuleOp module);

/// Returns the lane's position in its block, and the block's size.
mlir::Value getThreadRank(Flattener &f);
mlir::Value countThreads(Flattener &f);

/// Returns the result of a function of libdevice or libm, or null if `name` is
/// not one that an op computes.
mlir::Value callMathFunction(Flattener &f, llvm::StringRef name,
                             mlir::ValueRange arguments, mlir::TypeRange types);

} // namespace mgpu

#endif // MGPU_LIB_CONVERSION_GPUTOMGPU_FLATTENER_H
