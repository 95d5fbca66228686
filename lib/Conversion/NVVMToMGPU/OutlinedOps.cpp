//===- OutlinedOps.cpp - Lets LLVM choose an op's instructions ------------===//
//
// The function takes and gives each scalar as an i64, so that no rule of the
// calling convention matters.
//
//===----------------------------------------------------------------------===//

#include "NVVMToMGPU/OutlinedOps.h"

#include "NVVMToMGPU/Backend.h"
#include "NVVMToMGPU/Importer.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mgpu;

static constexpr StringLiteral outlinedName = "mgpu_outlined";

/// Returns nothing for a type that cannot be passed.
static std::optional<int64_t> countCells(Type type) {
  constexpr int64_t mostCells = 4096;
  int64_t count = 0;
  if (auto record = dyn_cast<LLVM::LLVMStructType>(type)) {
    for (Type field : record.getBody())
      count += countCells(field).value_or(mostCells + 1);
  } else if (auto vector = dyn_cast<VectorType>(type)) {
    count = vector.getNumElements() *
            countCells(vector.getElementType()).value_or(mostCells + 1);
  } else if (type.isSignlessInteger() || isWordType(type)) {
    count = llvm::divideCeil(type.getIntOrFloatBitWidth(), 64);
  } else if (isa<LLVM::LLVMPointerType>(type)) {
    count = 1;
  } else if (!isa<LLVM::LLVMVoidType>(type)) {
    return std::nullopt;
  }
  return LLVM::isCompatibleType(type) && count <= mostCells
             ? std::optional(count)
             : std::nullopt;
}

namespace {
/// Builds only ops of the `llvm` dialect.
class CellBuilder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  void split(Value value, Words &cells);
  /// Takes those of one value from the front of `cells`.
  Value join(Type type, ValueRange &cells);

private:
  Value getNumber(Type type, int64_t number) {
    return LLVM::ConstantOp::create(*this, type, number);
  }
  Value resize(Value integer, unsigned bits);
};
} // namespace

Value CellBuilder::resize(Value integer, unsigned bits) {
  unsigned from = integer.getType().getIntOrFloatBitWidth();
  if (from < bits)
    return LLVM::ZExtOp::create(*this, getIntegerType(bits), integer);
  return from == bits
             ? integer
             : LLVM::TruncOp::create(*this, getIntegerType(bits), integer);
}

void CellBuilder::split(Value value, Words &cells) {
  Type type = value.getType();
  if (auto record = dyn_cast<LLVM::LLVMStructType>(type)) {
    for (int64_t i = 0; i < std::ssize(record.getBody()); ++i)
      split(LLVM::ExtractValueOp::create(*this, value, i), cells);
  } else if (auto vector = dyn_cast<VectorType>(type)) {
    for (int64_t i = 0; i < vector.getNumElements(); ++i)
      split(LLVM::ExtractElementOp::create(*this, value,
                                           getNumber(getI32Type(), i)),
            cells);
  } else if (isa<LLVM::LLVMPointerType>(type)) {
    cells.push_back(LLVM::PtrToIntOp::create(*this, getI64Type(), value));
  } else if (isa<FloatType>(type)) {
    split(LLVM::BitcastOp::create(
              *this, getIntegerType(type.getIntOrFloatBitWidth()), value),
          cells);
  } else if (type.isInteger()) {
    cells.push_back(resize(value, 64));
    for (unsigned bit = 64; bit < type.getIntOrFloatBitWidth(); bit += 64)
      cells.push_back(
          resize(LLVM::LShrOp::create(*this, value, getNumber(type, bit)), 64));
  }
}

Value CellBuilder::join(Type type, ValueRange &cells) {
  auto take = [&](unsigned bits) {
    return resize(std::exchange(cells, cells.drop_front()).front(), bits);
  };
  if (isa<LLVM::LLVMPointerType>(type))
    return LLVM::IntToPtrOp::create(*this, type, take(64));
  if (isa<FloatType>(type))
    return LLVM::BitcastOp::create(*this, type,
                                   take(type.getIntOrFloatBitWidth()));
  if (type.isInteger()) {
    unsigned bits = type.getIntOrFloatBitWidth();
    Value whole = take(bits);
    for (unsigned bit = 64; bit < bits; bit += 64) {
      Value high = take(bits);
      whole = LLVM::OrOp::create(
          *this, whole, LLVM::ShlOp::create(*this, high, getNumber(type, bit)));
    }
    return whole;
  }
  Value whole = LLVM::ZeroOp::create(*this, type);
  if (auto vector = dyn_cast<VectorType>(type)) {
    for (int64_t i = 0; i < vector.getNumElements(); ++i) {
      Value element = join(vector.getElementType(), cells);
      whole = LLVM::InsertElementOp::create(*this, whole, element,
                                            getNumber(getI32Type(), i));
    }
    return whole;
  }
  for (auto [i, field] : llvm::enumerate(getFieldTypes(type)))
    whole = LLVM::InsertValueOp::create(*this, whole, join(field, cells),
                                        static_cast<int64_t>(i));
  return whole;
}

/// Many intrinsics take some of their operands only as constants.
static Attribute getConstant(Value operand) {
  Attribute value;
  return matchPattern(operand, m_Constant(&value)) &&
                 isa<IntegerAttr, FloatAttr, DenseElementsAttr>(value)
             ? value
             : nullptr;
}

static Type getCellsType(Builder &b, TypeRange types) {
  WordTypes cells;
  for (Type type : types)
    cells.append(countCells(type).value_or(0), b.getI64Type());
  return getReturnType(b, cells);
}

/// LLVM upgrades only an intrinsic that a module declares by its name.
static Operation *callByName(CellBuilder &b, LLVM::CallIntrinsicOp op,
                             ValueRange operands, ModuleOp module) {
  auto type = LLVM::LLVMFunctionType::get(
      getReturnType(b, WordTypes(op->getResultTypes())),
      WordTypes(operands.getTypes()));
  auto top = OpBuilder::atBlockBegin(module.getBody());
  auto call = LLVM::CallOp::create(
      b, LLVM::LLVMFuncOp::create(top, b.getLoc(), op.getIntrin(), type),
      operands);
  call.setFastmathFlags(op.getFastmathFlags());
  call.setArgAttrsAttr(op.getArgAttrsAttr());
  return call;
}

static OwningOpRef<ModuleOp> outline(Operation *op) {
  CellBuilder b(UnknownLoc::get(op->getContext()), op->getContext());
  OwningOpRef<ModuleOp> module = ModuleOp::create(b.getLoc());
  b.setInsertionPointToEnd(module->getBody());
  WordTypes inputs;
  for (Value operand : op->getOperands())
    if (!getConstant(operand))
      inputs.append(countCells(operand.getType()).value_or(0), b.getI64Type());
  Type output = getCellsType(b, op->getResultTypes());
  auto function = LLVM::LLVMFuncOp::create(
      b, outlinedName, LLVM::LLVMFunctionType::get(output, inputs));
  b.setInsertionPointToEnd(function.addEntryBlock(b));
  ValueRange given = function.getArguments();
  Words operands, cells;
  for (Value operand : op->getOperands())
    operands.push_back(getConstant(operand)
                           ? LLVM::ConstantOp::create(b, operand.getType(),
                                                      getConstant(operand))
                           : b.join(operand.getType(), given));
  auto intrinsic = dyn_cast<LLVM::CallIntrinsicOp>(op);
  Operation *copy = intrinsic ? callByName(b, intrinsic, operands, *module)
                              : b.insert(op->cloneWithoutRegions());
  copy->setOperands(operands);
  copy->setLoc(b.getLoc());
  for (Value result : copy->getResults())
    b.split(result, cells);
  ValueRange rest = cells;
  LLVM::ReturnOp::create(b,
                         cells.empty() ? Words() : Words{b.join(output, rest)});
  return module;
}

const OpOutliner::Compiled &OpOutliner::compile(Operation *op) {
  OwningOpRef<ModuleOp> module = outline(op);
  std::string key;
  llvm::raw_string_ostream stream(key);
  module->print(stream,
                OpPrintingFlags().printGenericOpForm().elideLargeElementsAttrs(
                    INT64_MAX));
  auto [entry, isNew] = known.try_emplace(key);
  Compiled &compiled = entry->second;
  if (!isNew)
    return compiled;
  llvm::Expected<std::string> text = compileToPtx(*module);
  ptx::Error error;
  if (!text)
    error.reason = "LLVM cannot compile it: " + toString(text.takeError());
  else
    compiled.module = ptx::parseModule(*text, error);
  compiled.error = error.reason;
  return compiled;
}

void OpOutliner::replace(Operation *op, StringRef name) {
  auto isPassable = [](Type type) { return countCells(type).has_value(); };
  if (!llvm::all_of(op->getOperandTypes(), isPassable) ||
      !llvm::all_of(op->getResultTypes(), isPassable) || op->getNumRegions())
    return WordBuilder(op).refuse(op, name, "no register holds its types");
  const Compiled &compiled = compile(op);
  if (!compiled.module)
    return WordBuilder(op).refuse(op, name, compiled.error);
  PtxImporter importer(
      *compiled.module,
      symbols.getSymbolTable(SymbolTable::getNearestSymbolTable(op)),
      [&](ptx::Position) { return op->getLoc(); });
  LLVM::LLVMFuncOp function = importer.add(outlinedName);
  importer.finish();

  CellBuilder b(op->getLoc(), op);
  Words arguments, cells;
  for (Value operand : op->getOperands())
    if (!getConstant(operand))
      b.split(operand, arguments);
  for (Value given : LLVM::CallOp::create(b, function, arguments).getResults())
    b.split(given, cells);
  ValueRange rest = cells;
  for (Value result : op->getResults())
    if (!result.use_empty() || op->getNumResults() > 1)
      result.replaceAllUsesWith(b.join(result.getType(), rest));
  op->erase();
}
