//===- CallBuilder.cpp - Emits calls for one op ---------------------------===//

#include "MGPUToRuntime/CallBuilder.h"

#include "mgpu/Conversion/Passes.h"
#include "mgpu/Dialect/Dialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mgpu;

bool mgpu::isHandleType(Type type) {
  return isa<MemRefType, GmemType, SmemType, TmemType, RegsType, MBarrierType,
             UnionType>(type);
}

static Type getPointerType(OpBuilder &builder) {
  return LLVM::LLVMPointerType::get(builder.getContext());
}

static MemRefType getBufferType(Type tensor) {
  return MemRefType::get(getTileShape(tensor), getElementTypeOrSelf(tensor));
}

Block &CallBuilder::getEntryBlock() const {
  return builder.getBlock()
      ->getParent()
      ->getParentOfType<func::FuncOp>()
      .front();
}

SmallVector<Value> CallBuilder::startArguments() {
  if (!site) {
    site = calls.sites.size();
    calls.sites.push_back(LocationAttr(loc));
  }
  return {getEntryBlock().getArgument(0), toWord(*site)};
}

Value CallBuilder::call(const RuntimeFunction &function,
                        ArrayRef<Argument> arguments) {
  SmallVector<Value> values = startArguments();
  for (const Argument &argument : arguments) {
    const auto *value = std::get_if<Value>(&argument.value);
    bool isReady =
        value && isa<LLVM::LLVMPointerType, Float64Type>(value->getType());
    values.push_back(isReady ? *value : toWord(argument));
  }
  return function.call(builder, loc, calls.module, values);
}

void CallBuilder::when(Value condition, function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(builder);
  if (condition)
    builder.setInsertionPointToStart(
        scf::IfOp::create(builder, loc, condition, /*withElseRegion=*/false)
            .thenBlock());
  body();
}

Value CallBuilder::getAddressWord(Value memref) {
  auto address =
      memref::ExtractAlignedPointerAsIndexOp::create(builder, loc, memref);
  address->setAttr(tileAttrName, builder.getUnitAttr());
  return toWord(address.getResult());
}

Value CallBuilder::toPointer(Value word) {
  return LLVM::IntToPtrOp::create(builder, loc, getPointerType(builder), word);
}

Value CallBuilder::toWord(const Argument &argument) {
  Type i64 = builder.getI64Type();
  if (const auto *constant = std::get_if<int64_t>(&argument.value))
    return arith::ConstantIntOp::create(builder, loc, i64, *constant);
  Value value = std::get<Value>(argument.value);
  Type type = value.getType();
  if (isHandleType(type))
    return UnrealizedConversionCastOp::create(builder, loc, i64, value)
        .getResult(0);
  if (isa<RankedTensorType>(type))
    return getAddressWord(bufferization::ToBufferOp::create(
        builder, loc, getBufferType(type), value, /*read_only=*/true));
  if (type.isIndex())
    return arith::IndexCastOp::create(builder, loc, i64, value);
  unsigned width = type.getIntOrFloatBitWidth();
  if (isa<FloatType>(type))
    value = arith::BitcastOp::create(builder, loc,
                                     builder.getIntegerType(width), value);
  return width < 64 ? arith::ExtUIOp::create(builder, loc, i64, value) : value;
}

Value CallBuilder::fromWord(Value word, Type type) {
  if (isHandleType(type))
    return UnrealizedConversionCastOp::create(builder, loc, type, word)
        .getResult(0);
  if (auto tensor = dyn_cast<RankedTensorType>(type)) {
    int64_t bytes =
        tensor.getNumElements() * rt::getInfo(typeCode(tensor)).itemBytes();
    return makeTile(type, [&](Value tile) {
      LLVM::MemcpyOp::create(builder, loc, tile, toPointer(word), toWord(bytes),
                             /*isVolatile=*/false);
    });
  }
  if (type.isIndex())
    return arith::IndexCastOp::create(builder, loc, type, word);
  unsigned width = type.getIntOrFloatBitWidth();
  if (width < 64)
    word = arith::TruncIOp::create(builder, loc, builder.getIntegerType(width),
                                   word);
  return isa<FloatType>(type)
             ? arith::BitcastOp::create(builder, loc, type, word)
             : word;
}

Value CallBuilder::getAddress(Value array, int64_t index) {
  if (index == 0)
    return array;
  return LLVM::GEPOp::create(builder, loc, array.getType(),
                             builder.getI64Type(), array,
                             LLVM::GEPArg(static_cast<int32_t>(index)));
}

Value CallBuilder::loadWord(Value array, int64_t index) {
  return LLVM::LoadOp::create(builder, loc, builder.getI64Type(),
                              getAddress(array, index));
}

void CallBuilder::storeWord(const Argument &word, Value array, int64_t index) {
  Value value = toWord(word);
  LLVM::StoreOp::create(builder, loc, value, getAddress(array, index));
}

Value CallBuilder::reserve(size_t count) {
  if (count == 0)
    return null();
  // In a loop, an alloca would grow the stack with each iteration.
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&getEntryBlock());
  return LLVM::AllocaOp::create(builder, loc, getPointerType(builder),
                                builder.getI64Type(), toWord(count));
}

Value CallBuilder::array(ArrayRef<Argument> words) {
  Value storage = reserve(words.size());
  for (int64_t i = 0; i < std::ssize(words); ++i)
    storeWord(words[i], storage, i);
  return storage;
}

Value CallBuilder::array(ArrayRef<int64_t> words) {
  return array(Arguments(words.begin(), words.end()));
}

Value CallBuilder::string(StringRef text) {
  StringAttr &symbol = calls.strings[text];
  if (!symbol) {
    symbol = builder.getStringAttr("mgpui_text_" + Twine(calls.strings.size()));
    std::string terminated = text.str() + '\0';
    auto atTop = OpBuilder::atBlockBegin(calls.module.getBody());
    LLVM::GlobalOp::create(
        atTop, loc,
        LLVM::LLVMArrayType::get(builder.getI8Type(), terminated.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, symbol,
        builder.getStringAttr(terminated));
  }
  return LLVM::AddressOfOp::create(builder, loc, getPointerType(builder),
                                   symbol.getValue());
}

Value CallBuilder::null() {
  return LLVM::ZeroOp::create(builder, loc, getPointerType(builder));
}

Value CallBuilder::real(double value) {
  return arith::ConstantOp::create(builder, loc,
                                   builder.getF64FloatAttr(value));
}

rt::ElementType CallBuilder::typeCode(Type shapedOrScalar) {
  // Programs with other types are refused before any call is built.
  return getElementType(getElementTypeOrSelf(shapedOrScalar))
      .value_or(rt::ElementType::I64);
}

Value CallBuilder::readTile(Value tile) {
  if (!tile ||
      (tile.getDefiningOp() && tile.getDefiningOp()->hasAttr(skippedAttrName)))
    return null();
  return isa<RankedTensorType>(tile.getType()) ? toPointer(toWord(tile))
                                               : array(Arguments{tile});
}

Value CallBuilder::makeTile(Type type, function_ref<void(Value)> fill) {
  if (!isa<RankedTensorType>(type)) {
    Value word = array(Arguments{0});
    fill(word);
    return fromWord(loadWord(word, 0), type);
  }
  auto buffer = memref::AllocOp::create(builder, loc, getBufferType(type));
  buffer->setAttr(tileAttrName, builder.getUnitAttr());
  fill(toPointer(getAddressWord(buffer)));
  // Not writable: folding may hand this buffer straight to a later call, and
  // bufferization would not know to keep it intact until then.
  return bufferization::ToTensorOp::create(builder, loc, type, buffer,
                                           /*restrict=*/true,
                                           /*writable=*/false);
}
