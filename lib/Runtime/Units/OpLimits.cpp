//===- OpLimits.cpp - Limits that need no running agent -------------------===//

#include "Units/OpLimits.h"

#include <bit>

using namespace mgpu::rt;

void mgpu::rt::reportMissing(Context &context, std::string_view what,
                             const Target &needed) {
  context.report(Check::MissingFeature, what, " needs ", needed.name,
                 ", but the target is ", context.getTarget().name);
}

void mgpu::rt::requireFeature(Context &context, bool Target::*feature,
                              const char *what) {
  if (!(context.getTarget().*feature))
    reportMissing(context, what, *std::ranges::find(targets, true, feature));
}

bool mgpu::rt::checkRegisterCount(Context &context, int64_t count) {
  if (count >= leastRegisters && count <= mostRegisters &&
      count % registerUnit == 0)
    return true;
  context.report(Check::RegisterBudget, "setmaxnreg takes ", leastRegisters,
                 " to ", mostRegisters, " registers in steps of ", registerUnit,
                 ", found ", count);
  return false;
}

void mgpu::rt::checkBarrierId(Context &context, int64_t id) {
  if (id < 0 || id >= namedBarriers)
    context.halt(Check::NamedBarrierRange, "a block has barriers 0 to ",
                 namedBarriers - 1, ", found ", id);
}

void mgpu::rt::checkBarrierThreads(Context &context, int64_t threads,
                                   std::optional<int64_t> blockThreads) {
  if (threads <= 0 || threads % threadsPerWarp != 0 ||
      threads > blockThreads.value_or(threads))
    context.halt(Check::NamedBarrierRange,
                 "the thread count must be a multiple of ", threadsPerWarp,
                 blockThreads ? concat(" up to the block's ", *blockThreads)
                              : " above 0",
                 ", found ", threads);
}

void mgpu::rt::checkConstantParity(Context &context, int64_t parity) {
  if (!isParity(parity))
    context.report(Check::BadParity, "a parity must be 0 or 1, found ", parity);
}

void mgpu::rt::checkTmemColumns(Context &context, int64_t columns) {
  if (columns >= tmemColumnUnit && columns <= tmemColumns &&
      std::has_single_bit(static_cast<uint64_t>(columns)))
    return;
  context.report(Check::TmemRequest, "an allocation takes a power of two from ",
                 tmemColumnUnit, " to ", tmemColumns, " columns, found ",
                 columns);
  if (columns < 1 || columns > tmemColumns)
    throw Halt();
}

void mgpu::rt::checkFreedColumns(Context &context, int64_t columns) {
  if (columns % tmemColumnUnit != 0)
    context.report(Check::TmemLifetime, "a dealloc frees a multiple of ",
                   tmemColumnUnit, " columns, found ", columns);
}

void mgpu::rt::reportMixedPairing(Context &context, bool paired, Site other) {
  context.journal.findings.report(
      {Check::BadPairing, context.site, other}, [&](Finding &finding) {
        finding.message = concat("a kernel's tcgen05 ops are all paired or "
                                 "all not, but this one is",
                                 paired ? "" : " not");
        finding.notes = {{other, paired ? "this one is not" : "this one is"}};
      });
}

void mgpu::rt::checkInputShift(Context &context, uint64_t shift) {
  constexpr uint64_t mostShift = 15;
  if (shift > mostShift)
    context.halt(Check::MmaLimit, "an MMA's scale-input-d is at most ",
                 mostShift, ", found ", shift);
}

/// Four lanes have 16 nibbles for each of two rows.
void mgpu::rt::checkSparsitySelector(Context &context, uint64_t selector,
                                     int nibbles) {
  if (uint64_t choices = 16 / nibbles; selector >= choices)
    context.halt(Check::BadMetadata,
                 "this shape needs a sparsity selector below ", choices,
                 ", found ", selector);
}

void mgpu::rt::checkScaleSelectors(Context &context, bool isA, int count,
                                   int64_t byte, int64_t lane) {
  const char *operand = isA ? "A" : "B";
  if (byte < 0 || byte >= 4 || byte % count != 0)
    context.halt(Check::ScaleLimit, "with .scale_vec::", count,
                 "X, the scales of ", operand,
                 " start at a byte below 4 that is a multiple of ", count,
                 ", found ", byte);
  if (int64_t choices = isA ? 2 : 4; lane < 0 || lane >= choices)
    context.halt(Check::ScaleLimit, "the scales of ", operand,
                 " need a thread selector below ", choices, ", found ", lane);
}

static std::pair<Check, const char *> describeReducer(Reducer reducer) {
  switch (reducer) {
  case Reducer::TensorCopy:
  case Reducer::BulkCopy:
    return {Check::ReductionType, "this copy"};
  case Reducer::GlobalRed:
    return {Check::AtomicType, "an atomic in global memory"};
  case Reducer::SharedRed:
    return {Check::AtomicType, "an atomic in shared memory"};
  case Reducer::AsyncRed:
    return {Check::AsyncReductionType, "an async store"};
  case Reducer::MultimemRed:
    return {Check::MultimemType, "an atomic through a multimem view"};
  case Reducer::MultimemLoad:
    return {Check::MultimemType, "a multimem load"};
  }
  __builtin_unreachable();
}

void mgpu::rt::checkReduction(Context &context, Reducer reducer,
                              MgpuiReduction reduction, ElementType type) {
  if (reducer == Reducer::MultimemLoad && getInfo(type).bits == 8 &&
      getInfo(type).kind == NumberKind::Float)
    requireFeature(context, &Target::isBlackwell,
                   "a multimem load of 8-bit elements");
  if (isHardwareReduction(reduction, type, reducer))
    return;
  auto [check, who] = describeReducer(reducer);
  std::string types = listReducibleTypes(reduction, reducer);
  if (types.empty())
    return context.report(check, who, " cannot reduce with '",
                          getName(reduction), "'");
  context.report(check, who, " can reduce with '", getName(reduction),
                 "' only on ", types, ", found ", getInfo(type).name);
}

void mgpu::rt::checkAtomicWidth(Context &context, AtomicVerb verb,
                                ElementType type) {
  static constexpr std::array<std::pair<const char *, int>, 4> byVerb = {
      {{"an atomic load", 8},
       {"an atomic store", 8},
       {"an exchange", 32},
       {"a compare-and-swap", 16}}};
  auto [what, least] = byVerb[static_cast<size_t>(verb)];
  if (getInfo(type).bits < least)
    context.report(Check::AtomicType, what, " takes elements of ", least,
                   " bits or more, found ", getInfo(type).name);
}

void mgpu::rt::checkChosenRows(Context &context, int64_t count) {
  if (count % gatheredRows != 0)
    context.report(Check::RowCount, "a gather or a scatter takes rows ",
                   gatheredRows, " at a time, found ", count);
}

void mgpu::rt::checkCpAsyncSizes(Context &context, int64_t bytes, int64_t taken,
                                 bool isCg) {
  if (bytes != 16 && (isCg || (bytes != 4 && bytes != 8)))
    context.halt(Check::CpAsyncAlignment,
                 isCg ? "cp.async.cg moves 16" : "cp.async moves 4, 8 or 16",
                 " bytes, found ", bytes);
  if (taken > bytes)
    context.halt(Check::CpAsyncAlignment, "a cp.async of ", bytes,
                 " bytes cannot read more, but this one reads ", taken);
}

void mgpu::rt::checkZeroFill(Context &context, uint64_t bytes, uint64_t value) {
  constexpr uint64_t mostBytes = 1 << 24;
  if (bytes % zeroFillUnit != 0 || bytes > mostBytes || value != 0)
    context.halt(Check::Bounds, "st.bulk writes zeros to a multiple of ",
                 zeroFillUnit, " bytes up to ", mostBytes, ", found ",
                 value != 0 ? concat("the value ", value) : concat(bytes));
}
