//===- Printing.cpp - Ops that print --------------------------------------===//

#include "GPUToMGPU/Flattener.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mgpu;

static Outcome emitPrintf(Flattener &f, StringRef format, Scalars values) {
  if (format.empty())
    return {};
  // As C promotes the arguments of a variadic function.
  for (Value &value : values) {
    Type type = value.getType();
    if (isa<IntegerType>(type))
      value =
          f.resize(value, countBits(type) > 32 ? 64 : 32, countBits(type) > 1);
    else if (!type.isF64())
      value = arith::ExtFOp::create(f, f.getF64Type(), value);
  }
  f.callExtern("printf", values, {}, f.getStringAttr(format));
  return {};
}

static std::string formatShape(ArrayRef<int64_t> shape, StringRef element) {
  if (shape.empty())
    return element.str();
  return "( " +
         llvm::join(SmallVector<std::string>(
                        shape[0], formatShape(shape.drop_front(), element)),
                    ", ") +
         " )";
}

static StringRef getPunctuation(vector::PrintPunctuation punctuation) {
  switch (punctuation) {
  case vector::PrintPunctuation::NewLine:
    return "\n";
  case vector::PrintPunctuation::Comma:
    return ", ";
  case vector::PrintPunctuation::Open:
    return "( ";
  case vector::PrintPunctuation::Close:
    return " )";
  case vector::PrintPunctuation::NoPunctuation:
    break;
  }
  return "";
}

static Outcome flattenPrint(Flattener &f, vector::PrintOp op) {
  std::string format;
  if (std::optional<StringRef> text = op.getStringLiteral()) {
    for (char c : *text)
      format.append(c == '%' ? 2 : 1, c);
    return emitPrintf(f, format, {});
  }
  Scalars values;
  if (Value source = op.getSource()) {
    Type element = getElementTypeOrSelf(source);
    if (!element.isIntOrIndexOrFloat() || f.getTypes(element).size() != 1)
      return Outcome::refuse("on this type");
    bool isUnsigned = element.isIndex() || element.isUnsignedInteger() ||
                      element.isInteger(1);
    format = isUnsigned ? "%llu" : "%lld";
    if (isa<FloatType>(element))
      format = "%g";
    for (Value value : f.get(source))
      values.push_back(
          isa<FloatType>(element) ? value : f.resize(value, 64, !isUnsigned));
    if (auto vector = dyn_cast<VectorType>(source.getType()))
      format = vector.getRank() == 0 ? formatShape({1}, format)
                                     : formatShape(vector.getShape(), format);
  }
  return emitPrintf(f, format + getPunctuation(op.getPunctuation()).str(),
                    values);
}

void mgpu::addPrintRules(Rules &rules) {
  rules.add<vector::PrintOp>(flattenPrint);
  rules.add<gpu::PrintfOp>([](Flattener &f, gpu::PrintfOp op) {
    return emitPrintf(f, op.getFormat(), f.getAll(op.getArgs()));
  });
}
