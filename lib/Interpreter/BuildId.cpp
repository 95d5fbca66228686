//===- BuildId.cpp - Tells builds of a binary apart -----------------------===//

#include "BuildId.h"

#include <cstring>
#include <link.h>
#include <span>
#include <sys/stat.h>

using namespace mgpu;

using Segment = ElfW(Phdr);

static std::optional<std::string> findNote(ElfW(Addr) base,
                                           const Segment &segment) {
  auto padded = [&](size_t size) {
    size_t unit = segment.p_align == 8 ? 8 : 4;
    return (size + unit - 1) / unit * unit;
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives numbers.
  const auto *notes = reinterpret_cast<const char *>(base + segment.p_vaddr);
  ElfW(Nhdr) note;
  for (size_t at = 0; at + sizeof note <= segment.p_memsz;) {
    std::memcpy(&note, notes + at, sizeof note);
    size_t value = padded(at + sizeof note + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
        std::memcmp(notes + at + sizeof note, "GNU", sizeof "GNU") == 0)
      return std::string(notes + value, note.n_descsz);
    at = padded(value + note.n_descsz);
  }
  return std::nullopt;
}

static std::optional<std::string> identify(const dl_phdr_info &binary) {
  for (const Segment &segment : std::span(binary.dlpi_phdr, binary.dlpi_phnum))
    if (segment.p_type == PT_NOTE)
      if (std::optional<std::string> id = findNote(binary.dlpi_addr, segment))
        return id;
  // Not every build of LLVM has an id.
  struct stat file = {};
  if (stat(*binary.dlpi_name ? binary.dlpi_name : "/proc/self/exe", &file) != 0)
    return std::nullopt;
  return std::to_string(file.st_size) + " " +
         std::to_string(file.st_mtim.tv_sec) + " " +
         std::to_string(file.st_mtim.tv_nsec);
}

std::optional<std::string> mgpu::getBuildId(const void *code) {
  struct Search {
    ElfW(Addr) address;
    std::optional<std::string> id;
  } search{reinterpret_cast<ElfW(Addr)>(code), {}};
  dl_iterate_phdr(
      [](dl_phdr_info *binary, size_t, void *data) {
        auto &search = *static_cast<Search *>(data);
        for (const Segment &segment :
             std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
          if (segment.p_type == PT_LOAD &&
              search.address - binary->dlpi_addr - segment.p_vaddr <
                  segment.p_memsz) {
            search.id = identify(*binary);
            return 1;
          }
        }
        return 0;
      },
      &search);
  return search.id;
}
