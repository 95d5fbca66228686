//===- Registers.cpp - PTX's registers as SSA values ----------------------===//

#include "NVVMToMGPU/Registers.h"

using namespace mlir;
using namespace mgpu;

Registers::Registers(WordBuilder &builder, ArrayRef<ptx::ScalarType> declared)
    : builder(builder) {
  declare(declared);
}

void Registers::declare(ArrayRef<ptx::ScalarType> all) {
  for (ptx::ScalarType type : all.drop_front(types.size())) {
    if (type.kind != ptx::ScalarType::Float || type.bits < 32)
      types.push_back(builder.getIntegerType(type.bits));
    else
      types.push_back(type.bits == 32 ? builder.getF32Type()
                                      : builder.getF64Type());
  }
  values.resize(types.size());
}

Value Registers::read(unsigned number) {
  return values[number] ? values[number] : builder.getZero(types[number]);
}

Words Registers::read(ArrayRef<unsigned> numbers) {
  return llvm::map_to_vector(numbers,
                             [&](unsigned number) { return read(number); });
}

void Registers::write(unsigned number, Value word) {
  replaced.emplace_back(number, values[number]);
  values[number] = builder.convert(word, types[number]);
}

void Registers::write(ArrayRef<unsigned> numbers, ValueRange words) {
  for (auto [number, word] : llvm::zip_equal(numbers, words))
    write(number, word);
}

void Registers::buildIf(Value condition, ArrayRef<unsigned> written,
                        function_ref<void()> build) {
  write(written, builder.buildIf(condition, read(written), [&] {
    build();
    return read(written);
  }));
}

Registers::Changes Registers::listChanges(size_t since) const {
  Changes changes;
  for (auto [number, old] : ArrayRef(replaced).drop_front(since))
    changes[number] = values[number];
  return changes;
}

void Registers::undoWrites(size_t since) {
  for (; replaced.size() > since; replaced.pop_back())
    values[replaced.back().first] = replaced.back().second;
}
