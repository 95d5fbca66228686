//===- CodeCache.cpp - Compiled programs, in memory and on disk -----------===//

#include "CodeCache.h"

#include "BuildId.h"
#include "mgpu/Runtime/ABI.h"

#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/LEB128.h"
#include "llvm/TargetParser/Host.h"

#include <list>
#include <mutex>

// It is declared here to spare this file MLIR's headers.
namespace mlir {
void registerMLIRContextCLOptions();
} // namespace mlir

using namespace llvm;
using namespace mgpu;

static constexpr uint64_t maxBytesInMemory = uint64_t{64} << 20;
/// What loaded code costs beyond its size, in pages and the linker's tables.
static constexpr uint64_t bytesToLoad = uint64_t{64} << 10;

/// Identifies this library, the runtime, MLIR and LLVM, wherever they were
/// linked to. It is absent if one of them cannot be identified.
static const std::optional<std::string> &getVersion() {
  static const auto version = []() -> std::optional<std::string> {
    std::string ids;
    for (void *code :
         {reinterpret_cast<void *>(&getVersion),
          reinterpret_cast<void *>(&mgpui_tile_alloc),
          reinterpret_cast<void *>(&mlir::registerMLIRContextCLOptions),
          reinterpret_cast<void *>(&sys::getProcessTriple)}) {
      std::optional<std::string> id = getBuildId(code);
      if (!id)
        return std::nullopt;
      ids += *id;
    }
    return ids;
  }();
  return version;
}

namespace {
struct Loaded {
  struct Entry {
    CacheKey key;
    Code code;
    uint64_t bytes;
  };

  /// It is never destroyed, since a thread may compile while the process ends.
  static Loaded &get() {
    static auto *loaded = new Loaded;
    return *loaded;
  }

  std::mutex mutex;
  /// The latest to be used comes first.
  std::list<Entry> entries;
  uint64_t bytes = 0;
};
} // namespace

CacheSlot::CacheSlot(const Environment &environment, StringRef program)
    : maxBytes(environment.cacheBytes),
      disk(maxBytes > 0 && getVersion() ? environment.cacheFolder : "",
           maxBytes) {
  BLAKE3 hash;
  std::string version = getVersion().value_or("");
  for (StringRef part : {StringRef(version), StringRef(environment.cpu.name),
                         StringRef(environment.cpu.features), program}) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  key = hash.final();
}

void CacheSlot::remember(const Code &code, uint64_t bytes) const {
  Loaded &loaded = Loaded::get();
  std::scoped_lock lock(loaded.mutex);
  loaded.entries.push_front({key, code, bytes + bytesToLoad});
  loaded.bytes += loaded.entries.front().bytes;
  while (loaded.bytes > std::min(maxBytes, maxBytesInMemory)) {
    loaded.bytes -= loaded.entries.back().bytes;
    loaded.entries.pop_back();
  }
}

template <typename Number>
static void writeList(raw_ostream &stream, const std::vector<Number> &list) {
  encodeULEB128(list.size(), stream);
  for (Number number : list)
    encodeULEB128(number, stream);
}

template <typename Number>
static std::vector<Number> readList(const DataExtractor &data, uint64_t &at) {
  std::vector<Number> list(data.getULEB128(&at));
  std::generate(list.begin(), list.end(), [&] { return data.getULEB128(&at); });
  return list;
}

static void writeNote(raw_ostream &stream, const rt::Note &note) {
  encodeULEB128(note.site, stream);
  encodeULEB128(note.message.size(), stream);
  stream << note.message;
}

static rt::Note readNote(const DataExtractor &data, uint64_t &at) {
  auto site = static_cast<rt::Site>(data.getULEB128(&at));
  uint64_t size = data.getULEB128(&at);
  return {site, data.getBytes(&at, size).str()};
}

static void writeFindings(raw_ostream &stream,
                          const std::vector<rt::Finding> &findings) {
  encodeULEB128(findings.size(), stream);
  for (const rt::Finding &finding : findings) {
    encodeULEB128(static_cast<uint64_t>(finding.check), stream);
    writeNote(stream, {finding.site, finding.message});
    encodeULEB128(finding.notes.size(), stream);
    for (const rt::Note &note : finding.notes)
      writeNote(stream, note);
  }
}

static std::vector<rt::Finding> readFindings(const DataExtractor &data,
                                             uint64_t &at) {
  std::vector<rt::Finding> findings(data.getULEB128(&at));
  for (rt::Finding &finding : findings) {
    auto check = static_cast<rt::Check>(data.getULEB128(&at));
    auto [site, message] = readNote(data, at);
    finding = {check, site, std::move(message)};
    finding.notes.resize(data.getULEB128(&at));
    for (rt::Note &note : finding.notes)
      note = readNote(data, at);
  }
  return findings;
}

void CacheSlot::fill(const Code &code, StringRef object) const {
  remember(code, object.size());
  std::string contents;
  raw_string_ostream stream(contents);
  writeList(stream, code.sites);
  writeList(stream, code.skippedArguments);
  encodeULEB128(code.frameBytes, stream);
  for (const std::vector<rt::Finding> &findings : code.unmet)
    writeFindings(stream, findings);
  stream << object;
  disk.add(key, contents);
}

std::optional<Code> CacheSlot::find() const {
  if (maxBytes > 0) {
    Loaded &loaded = Loaded::get();
    std::scoped_lock lock(loaded.mutex);
    auto &entries = loaded.entries;
    auto known = std::ranges::find(entries, key, &Loaded::Entry::key);
    if (known != entries.end()) {
      entries.splice(entries.begin(), entries, known);
      return known->code;
    }
  }
  // Its checksum covers the key, so this very build wrote what is found.
  std::optional<std::string> contents = disk.find(key);
  if (!contents)
    return std::nullopt;
  DataExtractor data(*contents, /*IsLittleEndian=*/true, sizeof(void *));
  uint64_t at = 0;
  std::vector<uint32_t> sites = readList<uint32_t>(data, at);
  std::vector<bool> skipped = readList<bool>(data, at);
  uint64_t frameBytes = data.getULEB128(&at);
  rt::FindingsByArch unmet;
  for (std::vector<rt::Finding> &findings : unmet)
    findings = readFindings(data, at);
  std::optional<CompiledFunction> function = expectedToOptional(
      CompiledFunction::load(StringRef(*contents).substr(at)));
  if (!function)
    return std::nullopt;
  Code code{std::move(*function), std::move(sites), std::move(skipped),
            frameBytes, std::move(unmet)};
  remember(code, contents->size());
  return code;
}
