//===- ControlFlow.cpp - Regions and effects ------------------------------===//

#include "GPUToMGPU/Memory.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mgpu;

/// Small elements enter and leave a region packed, as a register holds them.
/// Taking an accumulator apart would count as an access to it.
static SmallVector<Type> getCarriedTypes(Flattener &f, TypeRange types) {
  SmallVector<Type> carried;
  for (Type type : types) {
    ArrayRef<Type> scalars = f.getTypes(type);
    auto isSmall = [](Type scalar) {
      return scalar.isIntOrFloat() && countBits(scalar) > 1 &&
             countBits(scalar) < 32;
    };
    if (llvm::all_of(scalars, isSmall) && countBits(scalars) % 32 == 0)
      carried.append(countBits(scalars) / 32, f.getI32Type());
    else
      llvm::append_range(carried, scalars);
  }
  return carried;
}

static Scalars carry(Flattener &f, ValueRange values) {
  return f.repack(f.getAll(values), getCarriedTypes(f, values.getTypes()));
}

static Outcome flattenStructured(Flattener &f, Operation *op) {
  if (isa<scf::ForOp>(op) && f.get(op->getOperand(0)).size() != 1)
    return Outcome::refuse("on integers of more than 64 bits");
  Scalars operands = carry(f, op->getOperands());
  if (isa<scf::IndexSwitchOp>(op))
    operands[0] = f.toIndex(operands[0]);
  Operation *flat =
      rebuild(f, op, operands, getCarriedTypes(f, op->getResultTypes()));
  OpBuilder::InsertionGuard guard(f);
  for (auto [from, to] : llvm::zip(op->getRegions(), flat->getRegions())) {
    if (from.empty())
      continue;
    SmallVector<Type> types = getCarriedTypes(f, from.getArgumentTypes());
    Block *block = f.createBlock(
        &to, {}, types, SmallVector<Location>(types.size(), op->getLoc()));
    f.bind(from.getArguments(), block->getArguments());
    f.flattenBody(from.front());
    Operation *terminator = from.front().getTerminator();
    rebuild(f, terminator, carry(f, terminator->getOperands()), {});
  }
  return Scalars(flat->getResults());
}

template <typename OpT>
static Outcome flattenByteOp(Flattener &f, OpT op, StringRef function,
                             Value source) {
  auto toGeneric = [&](Value value) {
    auto pointer = dyn_cast<LLVM::LLVMPointerType>(value.getType());
    return pointer ? castAddress(f, f.getOne(value), pointer.getAddressSpace(),
                                 GenericSpace)
                   : f.getOne(value);
  };
  callOnBytes(f, function, toGeneric(op.getDst()), toGeneric(source),
              f.getOne(op.getLen()));
  return {};
}

/// Returns "file:line: function", as CUDA names the place of an assertion.
static std::string describePlace(Location loc) {
  while (auto call = dyn_cast<CallSiteLoc>(loc))
    loc = call.getCallee();
  auto position = loc->findInstanceOf<FileLineColLoc>();
  auto function = dyn_cast<NameLoc>(loc);
  return ((position ? position.getFilename().getValue() : "(unknown)") + ":" +
          Twine(position ? position.getLine() : 0) + ": " +
          (function ? function.getName().getValue() : "(unknown)"))
      .str();
}

static Outcome flattenAssert(Flattener &f, cf::AssertOp op) {
  Value holds = f.getOne(op.getArg());
  if (!f.kernel) {
    rebuild(f, op, holds, {});
    return {};
  }
  return f.when(arith::XOrIOp::create(f, holds, f.integer(1, 1)), [&] {
    return f.callExtern(
        "__assertfail", {}, {},
        f.getStringAttr(describePlace(op.getLoc()) + "\n" + op.getMsg()));
  });
}

static Outcome keepOwnOp(Flattener &f, Operation *op) {
  if (!isa<PtxOp, ExternCallOp, DynamicSmemOp, LocalAllocOp, SmemAllocOp,
           PrintOp, AssertOp, UnsupportedOp, ExpectEqOp, ExpectNearOp>(op))
    return keepOnHost(f, op);
  Operation *kept = rebuild(f, op, f.getAll(op->getOperands()),
                            f.getAllTypes(op->getResultTypes()));
  return Scalars(kept->getResults());
}

void mgpu::addControlRules(Rules &rules) {
  rules.add(MGPUDialect::getDialectNamespace(), keepOwnOp);
  rules.add<scf::ForOp, scf::IfOp, scf::WhileOp, scf::IndexSwitchOp>(
      flattenStructured);
  rules.add<scf::ExecuteRegionOp>([](Flattener &f, Operation *op) {
    return f.inlineRegion(op->getRegion(0), {});
  });
  rules.add<cf::AssertOp>(flattenAssert);
  rules.add<LLVM::Trap>([](Flattener &f, auto) { return f.ptx("trap", {}); });
  rules.add<LLVM::MemcpyOp, LLVM::MemmoveOp>([](Flattener &f, auto op) {
    return flattenByteOp(f, op, "memmove", op.getSrc());
  });
  rules.add<LLVM::MemsetOp>([](Flattener &f, LLVM::MemsetOp op) {
    return flattenByteOp(f, op, "memset", op.getVal());
  });
}
