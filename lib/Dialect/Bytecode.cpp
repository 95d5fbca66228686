//===- Bytecode.cpp - The version of the dialect's bytecode ---------------===//
//
// Files without a version have version 0. Raise the version whenever an op that
// has been released gains a property, and declare that with `MGPU_Since`.
//
//===----------------------------------------------------------------------===//

#include "mgpu/Dialect/Dialect.h"

#include "mlir/Bytecode/BytecodeImplementation.h"

using namespace mlir;
using namespace mgpu;

static constexpr uint64_t currentVersion = 2;

namespace {
struct Version : DialectVersion {
  uint64_t number = 0;
};

struct Bytecode : BytecodeDialectInterface {
  explicit Bytecode(Dialect *dialect) : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const override {
    writer.writeVarInt(currentVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const override {
    auto version = std::make_unique<Version>();
    if (failed(reader.readVarInt(version->number)))
      return nullptr;
    if (version->number <= currentVersion)
      return version;
    reader.emitError() << "this file has version " << version->number
                       << " of the mgpu dialect, but this build reads only up "
                          "to version "
                       << currentVersion;
    return nullptr;
  }
};
} // namespace

void MGPUDialect::registerBytecode() { addInterfaces<Bytecode>(); }

uint64_t mgpu::getBytecodeVersion(DialectBytecodeReader &reader) {
  const DialectVersion *version =
      reader.getDialectVersion<MGPUDialect>().value_or(nullptr);
  return version ? static_cast<const Version *>(version)->number : 0;
}
