//===- Bytecode.cpp - The version of the dialect's bytecode ---------------===//
//
// Files without a version have version 0. Only the current one is read. When a
// released op gains a property, raise the version, and let the reader of that
// property skip it if `getBytecodeVersion` is lower.
//
//===----------------------------------------------------------------------===//

#include "Bytecode.h"

#include "mlir/Bytecode/BytecodeImplementation.h"

using namespace mlir;
using namespace mgpu;

static constexpr uint64_t currentVersion = 2;

LogicalResult mgpu::refuseBytecode(DialectBytecodeReader &reader,
                                   uint64_t version) {
  return reader.emitError()
         << "this file has version " << version
         << " of the mgpu dialect, but this build reads only version "
         << currentVersion
         << "; print it as text with the mgpu-opt that wrote it";
}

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
    if (version->number != currentVersion &&
        failed(refuseBytecode(reader, version->number)))
      return nullptr;
    return version;
  }
};
} // namespace

void MGPUDialect::registerBytecode() { addInterfaces<Bytecode>(); }

uint64_t mgpu::getBytecodeVersion(DialectBytecodeReader &reader) {
  const DialectVersion *version =
      reader.getDialectVersion<MGPUDialect>().value_or(nullptr);
  return version ? static_cast<const Version *>(version)->number : 0;
}
