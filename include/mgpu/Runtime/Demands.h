//===- Demands.h - What a kernel's code asks of its target ------*- C++ -*-===//

#ifndef MGPU_RUNTIME_DEMANDS_H
#define MGPU_RUNTIME_DEMANDS_H

#include "mgpu/Runtime/ABI.h"
#include "mgpu/Runtime/Array.h"
#include "mgpu/Runtime/Options.h"

#include <memory>

namespace mgpu::rt {

/// In the order of `Arch`.
using FindingsByArch = std::array<std::vector<Finding>, archNames.size()>;

/// A ref as a compiler knows it: an allocation, and the views taken of it, but
/// not where their slices start.
struct RefForm {
  struct Step {
    enum Kind : uint8_t { Slice, Transpose, Reshape };

    Kind kind;
    /// The permutation, or else the shape of the result.
    Shape numbers;
    /// For a slice: the steps in its trailing dimensions.
    Shape steps = {};
  };

  enum Place : uint8_t { Global, Multimem, Shared, Other };

  Place place;
  ElementType type;
  /// A negative size, here or in a slice, is not known.
  Shape shape;
  /// If it is false, only the fields above are known.
  bool hasLayout = false;
  std::string name = {};
  Shape tiling = {};
  int64_t swizzle = 0;
  bool isPadded = false, isUnpacked = false;
  std::vector<Step> steps = {};
};

enum class AtomicVerb : uint8_t { Load, Store, Exchange, CompareAndSwap };

/// What a compiler knows of a number.
struct Immediate {
  std::optional<int64_t> value;
  /// Set if no compiler could make it a constant.
  bool varies = false;
};

/// Collects the limits that ops must keep whether or not they run, and holds
/// them to the checks that a run would make.
class Demands {
public:
  Demands();
  ~Demands();

  /// Names the op of the demands that follow.
  void setSite(Site site);

  enum class Feature : uint8_t {
    Wgmma,
    Clusters,
    Blackwell,
    Tcgen05,
    LoadReduce
  };
  /// `what` is the subject of "... needs sm_100a".
  void addFeature(Feature feature, const char *what = "");

  /// Names their kernel, within which `addPairing` compares ops.
  void setKernel(const void *identity);
  void addPairing(bool paired);
  void addLaunch(int64_t warpgroups, int64_t registers, int64_t smemBytes,
                 Shape cluster);

  void addRegisterCount(int64_t count);
  void addNamedBarrier(std::optional<int64_t> id,
                       std::optional<int64_t> threads);
  void addParity(int64_t parity);
  void addTmemColumns(int64_t columns, bool frees);

  void addWgmma(const RefForm &a, const RefForm &b, const RefForm &acc);
  void addTcgen05Mma(const RefForm &a, const RefForm &b, const RefForm &acc,
                     const std::optional<RefForm> &scales,
                     const std::optional<RefForm> &metadata, bool paired);

  void addAtomic(AtomicVerb verb, ElementType type);
  enum class Via : uint8_t {
    Atomic,
    TensorCopy,
    BulkCopy,
    AsyncStore,
    MultimemLoad
  };
  void addReduction(Via via, MgpuiReduction reduction, const RefForm &ref);

  void addTensorCopy(const RefForm &global, const RefForm &shared);
  /// A gather or a scatter.
  void addChosenRows(const RefForm &global, const RefForm &shared);
  void addIm2col(const RefForm &global, const RefForm &shared,
                 const Shape &lower, const Shape &upper);
  void addPrefetch(const RefForm &global, const Shape &box);
  void addBulkCopy(const RefForm &shared);

  /// Calls `getInput` before it returns, and only for inputs that have limits.
  void addInstruction(std::string_view opcode, size_t inputs,
                      const std::function<Immediate(size_t)> &getInput);

  /// Returns the findings before any override of their severities.
  FindingsByArch findUnmet() const;

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_DEMANDS_H
