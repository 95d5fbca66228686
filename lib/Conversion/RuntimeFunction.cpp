//===- RuntimeFunction.cpp - MLIR's view of the runtime's ABI -------------===//

#include "RuntimeFunction.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;
using namespace mgpu;

Value RuntimeFunction::call(OpBuilder &builder, Location loc, ModuleOp module,
                            ValueRange arguments) const {
  auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(name);
  if (!function) {
    MLIRContext *context = module.getContext();
    std::array<Type, 4> slotTypes = {LLVM::LLVMVoidType::get(context),
                                     builder.getI64Type(), builder.getF64Type(),
                                     LLVM::LLVMPointerType::get(context)};
    SmallVector<Type> types;
    for (Slot slot : slots)
      types.push_back(slotTypes[static_cast<size_t>(slot)]);
    auto atTop = OpBuilder::atBlockBegin(module.getBody());
    function = LLVM::LLVMFuncOp::create(
        atTop, module.getLoc(), name,
        LLVM::LLVMFunctionType::get(types[0], ArrayRef(types).drop_front()));
  }
  return LLVM::CallOp::create(builder, loc, function, arguments).getResult();
}

std::optional<rt::ElementType> mgpu::getElementType(Type type) {
  return rt::parseElementType(debugString(type));
}
