//===- Words.cpp - Values as the scalars that registers hold --------------===//

#include "NVVMToMGPU/Words.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mgpu;

/// Returns the type with the same bits that is a word or a vector of words.
static Type getCarrier(Type type) {
  Builder builder(type.getContext());
  if (isWordType(type))
    return type;
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(type)) {
    // Shared memory, tensor memory and a cluster's shared memory.
    bool isShort = llvm::is_contained({3u, 6u, 7u}, pointer.getAddressSpace());
    return builder.getIntegerType(isShort ? 32 : 64);
  }
  if (type.isSignlessInteger(128))
    return VectorType::get(2, builder.getI64Type());
  constexpr int64_t mostElements = 1024;
  auto vector = dyn_cast<VectorType>(type);
  if (!vector || !LLVM::isCompatibleVectorType(vector) || vector.isScalable() ||
      !isWordType(vector.getElementType()) ||
      vector.getNumElements() > mostElements)
    return nullptr;
  if (vector.getElementTypeBitWidth() >= 32)
    return vector;
  int64_t bits = vector.getNumElements() * vector.getElementTypeBitWidth();
  if (bits == 8 || bits == 16 || bits == 32)
    return builder.getIntegerType(bits);
  return bits % 32 ? nullptr : VectorType::get(bits / 32, builder.getI32Type());
}

WordTypes mgpu::getFieldTypes(Type type) {
  if (auto record = dyn_cast<LLVM::LLVMStructType>(type))
    return WordTypes(record.getBody());
  return isa<LLVM::LLVMVoidType>(type) ? WordTypes() : WordTypes{type};
}

Type mgpu::getReturnType(Builder &builder, ArrayRef<Type> words) {
  if (words.empty())
    return builder.getType<LLVM::LLVMVoidType>();
  return words.size() == 1
             ? words.front()
             : LLVM::LLVMStructType::getLiteral(builder.getContext(), words);
}

std::optional<WordTypes> mgpu::getWordTypes(TypeRange types) {
  WordTypes words;
  for (Type type : types) {
    for (Type field : getFieldTypes(type)) {
      Type carrier = getCarrier(field);
      if (!carrier)
        return std::nullopt;
      if (auto vector = dyn_cast<VectorType>(carrier))
        words.append(vector.getNumElements(), vector.getElementType());
      else
        words.push_back(carrier);
    }
  }
  return words;
}

Value WordBuilder::getInteger(uint64_t value, unsigned bits) {
  return arith::ConstantOp::create(
      *this,
      getIntegerAttr(getIntegerType(bits), APInt(64, value).trunc(bits)));
}

Value WordBuilder::getZero(Type type) {
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

Words WordBuilder::getZeros(TypeRange types) {
  return llvm::map_to_vector(types, [&](Type type) { return getZero(type); });
}

Value WordBuilder::negate(Value predicate) {
  return createOrFold<arith::XOrIOp>(predicate, getInteger(1, 1));
}

void WordBuilder::promiseUniform(Value value) {
  if (!matchPattern(value, m_Constant()))
    ExternCallOp::create(*this, TypeRange(),
                         getStringAttr("mgpui_promise_uniform"), StringAttr(),
                         value);
}

Value WordBuilder::convert(Value word, Type type, bool isSigned) {
  if (word.getType() == type)
    return word;
  unsigned from = word.getType().getIntOrFloatBitWidth();
  unsigned to = type.getIntOrFloatBitWidth();
  if (from == to)
    return createOrFold<arith::BitcastOp>(type, word);
  word = convert(word, from);
  Type resized = getIntegerType(to);
  if (to < from)
    word = createOrFold<arith::TruncIOp>(resized, word);
  else if (isSigned)
    word = createOrFold<arith::ExtSIOp>(resized, word);
  else
    word = createOrFold<arith::ExtUIOp>(resized, word);
  return convert(word, type);
}

Words WordBuilder::repack(ValueRange words, TypeRange types) {
  Words packed;
  for (auto [index, type] : llvm::enumerate(types)) {
    size_t from = words.front().getType().getIntOrFloatBitWidth();
    size_t to = type.getIntOrFloatBitWidth();
    size_t first = index * to / from;
    if (first >= words.size()) {
      packed.push_back(getZero(type));
      continue;
    }
    Value word = words[first];
    if (size_t shift = index * to % from)
      word = createOrFold<arith::ShRUIOp>(convert(word, from),
                                          getInteger(shift, from));
    for (size_t i = 1; i < to / from && first + i < words.size(); ++i)
      word = createOrFold<arith::OrIOp>(
          convert(word, to),
          createOrFold<arith::ShLIOp>(convert(words[first + i], to),
                                      getInteger(i * from, to)));
    packed.push_back(convert(word, type));
  }
  return packed;
}

void WordBuilder::split(Value value, Words &words) {
  Type type = value.getType();
  if (isa<LLVM::LLVMStructType, LLVM::LLVMVoidType>(type)) {
    for (int64_t i = 0, count = getFieldTypes(type).size(); i < count; ++i)
      split(LLVM::ExtractValueOp::create(*this, value, i), words);
    return;
  }
  Type carrier = getCarrier(type);
  if (isa<LLVM::LLVMPointerType>(type))
    value =
        convert(LLVM::PtrToIntOp::create(*this, getI64Type(), value), carrier);
  else if (carrier != type)
    value = LLVM::BitcastOp::create(*this, carrier, value);
  auto vector = dyn_cast<VectorType>(carrier);
  if (!vector)
    return words.push_back(value);
  for (int64_t i = 0; i < vector.getNumElements(); ++i)
    words.push_back(
        LLVM::ExtractElementOp::create(*this, value, getInteger(i)));
}

Value WordBuilder::join(Type type, ValueRange &words) {
  auto take = [&](Type wanted) {
    Value word = convert(words.front(), wanted);
    words = words.drop_front();
    return word;
  };
  if (isa<LLVM::LLVMPointerType>(type))
    return LLVM::IntToPtrOp::create(*this, type, take(getI64Type()));
  Type carrier = getCarrier(type);
  Value value;
  if (auto vector = dyn_cast<VectorType>(carrier)) {
    value = LLVM::PoisonOp::create(*this, vector);
    for (int64_t i = 0; i < vector.getNumElements(); ++i) {
      Value next = take(vector.getElementType());
      Value whole = value;
      value = LLVM::InsertElementOp::create(*this, whole, next, getInteger(i));
    }
  } else {
    value = take(carrier);
  }
  return carrier == type ? value : LLVM::BitcastOp::create(*this, type, value);
}

void WordBuilder::replace(Operation *op, ValueRange words) {
  for (Value result : op->getResults()) {
    Words fields;
    for (Type type : getFieldTypes(result.getType()))
      fields.push_back(join(type, words));
    if (!isa<LLVM::LLVMStructType, LLVM::LLVMVoidType>(result.getType())) {
      result.replaceAllUsesWith(fields.front());
      continue;
    }
    // An accumulator has hundreds of fields, and is mostly just taken apart.
    for (Operation *user : llvm::make_early_inc_range(result.getUsers())) {
      auto extract = dyn_cast<LLVM::ExtractValueOp>(user);
      if (extract && extract.getPosition().size() == 1) {
        extract.replaceAllUsesWith(fields[extract.getPosition().front()]);
        extract.erase();
      }
    }
    if (result.use_empty())
      continue;
    Value record = LLVM::PoisonOp::create(*this, result.getType());
    for (auto [index, field] : llvm::enumerate(fields))
      record = LLVM::InsertValueOp::create(*this, record, field,
                                           static_cast<int64_t>(index));
    result.replaceAllUsesWith(record);
  }
  op->erase();
}

PtxOp WordBuilder::run(const Twine &opcode, ValueRange inputs,
                       TypeRange results) {
  return PtxOp::create(*this, results, getStringAttr(opcode), inputs,
                       UnitAttr());
}

Words WordBuilder::buildIf(Value condition, ValueRange otherwise,
                           function_ref<Words()> build) {
  auto branch = scf::IfOp::create(*this, otherwise.getTypes(), condition,
                                  /*addThenBlock=*/true,
                                  /*addElseBlock=*/!otherwise.empty());
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(*this, build());
  if (!otherwise.empty()) {
    setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(*this, otherwise);
  }
  return branch.getResults();
}

std::string mgpu::abridge(StringRef text) {
  constexpr size_t mostCharacters = 300;
  SmallVector<StringRef> words;
  llvm::SplitString(text, words);
  std::string line = llvm::join(words, " ");
  if (line.size() > mostCharacters)
    line = line.substr(0, mostCharacters) + " ...";
  std::ranges::replace_if(line, std::not_fn(llvm::isPrint), '?');
  return line;
}

void WordBuilder::refuse(StringRef text, const Twine &reason) {
  UnsupportedOp::create(
      *this,
      getStringAttr("`" + abridge(text) +
                    "` is not modelled: " + abridge(reason.str())),
      UnitAttr());
}

void WordBuilder::refuse(Operation *op, StringRef text, const Twine &reason) {
  refuse(text, reason);
  if (std::optional<WordTypes> types = getWordTypes(op->getResultTypes()))
    return replace(op, getZeros(*types));
  for (Value result : op->getResults()) {
    Type type = result.getType();
    Operation *nothing = nullptr;
    if (LLVM::isCompatibleType(type))
      nothing = LLVM::PoisonOp::create(*this, type);
    else if (TypedAttr zero = getZeroAttr(type))
      nothing = arith::ConstantOp::create(*this, zero);
    else
      nothing = UnrealizedConversionCastOp::create(*this, type, ValueRange());
    result.replaceAllUsesWith(nothing->getResult(0));
  }
  op->erase();
}
