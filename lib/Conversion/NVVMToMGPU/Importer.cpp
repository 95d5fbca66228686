//===- Importer.cpp - From a module of PTX to the LLVM dialect ------------===//

#include "NVVMToMGPU/Importer.h"

#include "LaunchAttributes.h"
#include "mgpu/Conversion/Passes.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mgpu;

Location PtxImporter::locate(uint32_t origin, int depth) {
  constexpr int mostFrames = 100;
  if (LocationAttr known = origins.lookup(origin))
    return known;
  auto [file, position, inlinedAt] = module.origins[origin];
  Location loc = FileLineColLoc::get(target.getOp()->getContext(),
                                     module.files.contains(file)
                                         ? module.files.at(file)
                                         : "file " + std::to_string(file),
                                     position.line, position.column);
  if (inlinedAt && depth < mostFrames)
    loc = CallSiteLoc::get(loc, locate(*inlinedAt, depth + 1));
  return origins[origin] = loc;
}

static WordTypes getIntegerTypes(Builder &builder, const ptx::Numbers &bits) {
  return llvm::map_to_vector(bits, [&](unsigned each) -> Type {
    return builder.getIntegerType(each);
  });
}

LLVM::LLVMFuncOp PtxImporter::getFunction(size_t index) {
  LLVM::LLVMFuncOp &op = functions[index];
  if (op)
    return op;
  const ptx::Function &function = module.functions[index];
  OpBuilder b(target.getOp()->getContext());
  auto list = [&](ArrayRef<ptx::Operand> values) {
    return getIntegerTypes(b, listWordBits(module, function.body, values));
  };
  op = LLVM::LLVMFuncOp::create(
      b, locateText(function.position), function.name,
      LLVM::LLVMFunctionType::get(getReturnType(b, list(function.results)),
                                  list(function.parameters)));
  target.insert(op);
  return op;
}

LLVM::LLVMFuncOp PtxImporter::add(StringRef name) {
  for (auto [index, function] : llvm::enumerate(module.functions))
    if (function.name == name && function.isDefined)
      return getFunction(index);
  return nullptr;
}

static unsigned getSpaceNumber(ptx::Space space) {
  using enum NVVM::NVVMMemorySpace;
  return static_cast<unsigned>(space == ptx::Space::Shared  ? Shared
                               : space == ptx::Space::Const ? Constant
                                                            : Global);
}

/// Gives a variable the elements that findings should count in.
static RankedTensorType getShape(Builder &b, const ptx::Variable &variable) {
  unsigned bits = std::min(variable.type.bits, 64U);
  Type element = b.getIntegerType(bits);
  if (variable.type.kind == ptx::ScalarType::Float && bits >= 32)
    element = bits == 32 ? b.getF32Type() : b.getF64Type();
  return RankedTensorType::get(
      {static_cast<int64_t>(8 * variable.bytes / bits)}, element);
}

LLVM::GlobalOp PtxImporter::getGlobal(size_t index) {
  LLVM::GlobalOp &op = globals[index];
  if (op)
    return op;
  const ptx::Variable &variable = module.variables[index];
  OpBuilder b(target.getOp()->getContext());
  RankedTensorType shape = getShape(b, variable);
  bool isShared = variable.space == ptx::Space::Shared;
  // The zeros after a short initializer could otherwise fill the host's memory.
  constexpr uint64_t mostPadding = 1 << 28;
  bool isDefined = !variable.isExternal &&
                   (variable.initial.empty() ||
                    variable.bytes - variable.initial.size() <= mostPadding);
  Attribute initial;
  if (!isShared && isDefined && variable.initial.empty()) {
    initial = b.getZeroAttr(shape);
  } else if (!isShared && isDefined) {
    std::string bytes = variable.initial;
    bytes.resize(variable.bytes);
    initial = DenseElementsAttr::getFromRawBuffer(
        shape, ArrayRef(bytes.data(), bytes.size()));
  }
  // An external one in shared memory is dynamic, whatever size it states. So is
  // what LLVM writes for a definition of no bytes: a `.b8` that is no array.
  bool isDynamic =
      isShared && (!isDefined || (!variable.isArray && variable.bytes == 1 &&
                                  variable.type.kind == ptx::ScalarType::Bits &&
                                  variable.alignment > 1));
  op = LLVM::GlobalOp::create(
      b, locateText(variable.position),
      LLVM::LLVMArrayType::get(shape.getElementType(),
                               isDynamic ? 0 : shape.getDimSize(0)),
      /*isConstant=*/false,
      isDefined ? LLVM::Linkage::Internal : LLVM::Linkage::External,
      variable.name, initial, variable.alignment,
      getSpaceNumber(variable.space));
  target.insert(op);
  return op;
}

Value PtxImporter::getAddress(WordBuilder &b, const ptx::Operand &symbol,
                              bool isGeneric) {
  auto generic = b.getType<LLVM::LLVMPointerType>();
  Value pointer;
  if (symbol.kind == ptx::Operand::Function) {
    pointer = LLVM::AddressOfOp::create(b, getFunction(symbol.value));
  } else if (const ptx::Variable &variable = module.variables[symbol.value];
             variable.space == ptx::Space::Local ||
             variable.space == ptx::Space::Param) {
    Value &own = frame[symbol.value];
    // A parameter is stored as whole words.
    uint64_t word = variable.space == ptx::Space::Param ? 8 : 1;
    if (!own) {
      auto memory = LLVM::AllocaOp::create(
          b, generic, b.getI8Type(),
          b.getInteger(llvm::alignTo(variable.bytes, word), 64),
          std::max(variable.alignment, word));
      memory->setAttr(MGPUDialect::bufferNameAttr,
                      b.getStringAttr(variable.name));
      own = memory;
    }
    pointer = own;
  } else {
    pointer = LLVM::AddressOfOp::create(b, getGlobal(symbol.value));
  }
  if (isGeneric)
    pointer = LLVM::AddrSpaceCastOp::create(b, generic, pointer);
  return LLVM::PtrToIntOp::create(b, b.getI64Type(), pointer);
}

void PtxImporter::writeRelocations(size_t index) {
  const ptx::Variable &variable = module.variables[index];
  LLVM::GlobalOp global = globals[index];
  if (variable.relocations.empty())
    return;
  OpBuilder detached(global.getContext());
  auto function = LLVM::LLVMFuncOp::create(
      detached, global.getLoc(), variable.name + ".initialize",
      LLVM::LLVMFunctionType::get(getReturnType(detached, {}), {}));
  global->setAttr(initializerAttrName,
                  FlatSymbolRefAttr::get(target.insert(function)));
  WordBuilder b(global.getLoc(), function.addEntryBlock(detached));
  Value start = getAddress(b, {ptx::Operand::Variable, index}, false);
  auto add = [&](Value address, uint64_t offset) -> Value {
    return arith::AddIOp::create(b, address, b.getInteger(offset, 64));
  };
  for (const ptx::Relocation &each : variable.relocations) {
    if (each.symbol.kind == ptx::Operand::Variable)
      if (ptx::Space space = module.variables[each.symbol.value].space;
          space != ptx::Space::Global && space != ptx::Space::Const) {
        b.refuse(variable.name, "it starts with an address that is neither "
                                "global nor constant");
        break;
      }
    Value bits = arith::ShRUIOp::create(
        b, add(getAddress(b, each.symbol, false), each.addend),
        b.getInteger(uint64_t{8} * each.firstByte, 64));
    b.run("st.global.b" + Twine(8 * each.bytes),
          {add(start, each.offset), b.convert(bits, 8 * each.bytes)}, {});
  }
  LLVM::ReturnOp::create(b, ValueRange());
}

static void addTuning(LLVM::LLVMFuncOp op, const ptx::Function &kernel) {
  Builder b(op.getContext());
  for (const auto &[directive, numbers] : kernel.directives) {
    SmallVector<int32_t> sizes(numbers.begin(), numbers.end());
    if (directive == ".maxnreg" && sizes.size() == 1)
      op->setAttr("nvvm.maxnreg", b.getI32IntegerAttr(sizes[0]));
    else if (directive == ".maxclusterrank" && sizes.size() == 1)
      op->setAttr("nvvm.cluster_max_blocks", b.getI32IntegerAttr(sizes[0]));
    else if (directive == ".blocksareclusters")
      op->setAttr("nvvm.blocksareclusters", b.getUnitAttr());
    else if (directive == ".reqnctapercluster" && !sizes.empty())
      op->setAttr("nvvm.cluster_dim", b.getDenseI32ArrayAttr(sizes));
    else if ((directive == ".maxntid" || directive == ".reqntid") &&
             !sizes.empty())
      op->setAttr("nvvm" + directive, b.getDenseI32ArrayAttr(sizes));
  }
}

void PtxImporter::declareKernel(LLVM::LLVMFuncOp op,
                                const ptx::Function &kernel,
                                const ptx::PlainBody &plain) {
  Builder b(op.getContext());
  auto pointer = b.getType<LLVM::LLVMPointerType>();
  WordTypes types;
  SmallVector<DictionaryAttr> attributes;
  for (auto [parameter, words] :
       llvm::zip(kernel.parameters, plain.parameters)) {
    const ptx::Variable &variable = module.variables[parameter.value];
    RankedTensorType shape = getShape(b, variable);
    Type type = variable.isPointer ? pointer : shape.getElementType();
    if (variable.isArray || variable.bytes > 8)
      type = LLVM::LLVMArrayType::get(type, shape.getDimSize(0));
    NamedAttrList own;
    own.set(MGPUDialect::bufferNameAttr, b.getStringAttr(variable.name));
    if (variable.type.kind == ptx::ScalarType::Bits || variable.type.bits < 32)
      own.set(untypedAttrName, b.getUnitAttr());
    if (words.empty()) {
      own.set("llvm.byval", TypeAttr::get(std::exchange(type, pointer)));
      own.set("llvm.align", b.getI64IntegerAttr(variable.alignment));
      own.set("nvvm.grid_constant", b.getUnitAttr());
    }
    types.push_back(type);
    attributes.push_back(own.getDictionary(op.getContext()));
  }
  op.setFunctionType(LLVM::LLVMFunctionType::get(getReturnType(b, {}), types));
  op.setAllArgAttrs(attributes);
  op->setAttr("gpu.kernel", b.getUnitAttr());
  op->setAttr("nvvm.kernel", b.getUnitAttr());
  addTuning(op, kernel);
}

void PtxImporter::writeFunction(size_t index) {
  const ptx::Function &function = module.functions[index];
  LLVM::LLVMFuncOp op = functions[index];
  if (!function.isDefined)
    return;
  ptx::PlainBody plain = replaceSymbols(module, function);
  if (function.isKernel)
    declareKernel(op, function, plain);
  for (ptx::Instruction &call : plain.body.instructions)
    if (call.opcode.is(ptx::Op::Call) && call.flaw.empty())
      if (ptx::Operand &callee = call.operands[1];
          callee.kind == ptx::Operand::Function)
        callee.name = getFunction(callee.value).getName();

  OpBuilder detached(op.getContext());
  WordBuilder b(op.getLoc(), op.addEntryBlock(detached));
  Registers registers(b, plain.body.registers);
  registers.locate = [&](const ptx::Instruction &instruction) {
    if (instruction.origin)
      return locate(*instruction.origin);
    return instruction.position.line ? locateText(instruction.position)
                                     : op.getLoc();
  };
  for (unsigned number : plain.zeros)
    registers.write(number, b.getZero(registers.getType(number)));
  frame.clear();
  ValueRange arguments = op.getArguments();
  for (auto [parameter, numbers] :
       llvm::zip(function.parameters, plain.parameters)) {
    size_t count = function.isKernel ? 1 : numbers.size();
    Words words;
    for (Value argument : arguments.take_front(count))
      b.split(argument, words);
    if (function.isKernel && numbers.empty())
      frame[parameter.value] = arguments.front();
    else
      registers.write(numbers, words);
    arguments = arguments.drop_front(count);
  }
  for (const auto &[number, symbol, isGeneric] : plain.addresses)
    registers.write(number, getAddress(b, symbol, isGeneric));

  emitBody(std::move(plain.body), registers, plain.results);
  b.setLoc(op.getLoc());
  Words results;
  for (unsigned number : plain.results)
    results.push_back(
        b.convert(registers.read(number),
                  registers.getType(number).getIntOrFloatBitWidth()));
  if (results.size() > 1) {
    Value record =
        LLVM::ZeroOp::create(b, op.getFunctionType().getReturnType());
    for (auto [field, word] : llvm::enumerate(results))
      record = LLVM::InsertValueOp::create(b, record, word,
                                           static_cast<int64_t>(field));
    results = {record};
  }
  LLVM::ReturnOp::create(b, results);
}

void PtxImporter::finish() {
  // Writing one may add others.
  for (size_t i = 0, j = 0; i < functions.size() || j < globals.size();) {
    if (i < functions.size())
      writeFunction(functions.getArrayRef()[i++].first);
    else
      writeRelocations(globals.getArrayRef()[j++].first);
  }
  // Shared memory is laid out in the order of the text.
  auto declared = globals.takeVector();
  llvm::sort(declared, llvm::less_first());
  for (LLVM::GlobalOp global : llvm::make_second_range(declared))
    global->moveBefore(functions.front().second);
}
