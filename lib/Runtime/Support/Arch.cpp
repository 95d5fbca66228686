//===- Arch.cpp - The GPUs that mgpu simulates ----------------------------===//

#include "mgpu/Runtime/Arch.h"

#include <string>

using namespace mgpu::rt;

std::optional<Arch> mgpu::rt::parseArch(std::string_view name) {
  std::string lower(name);
  for (char &letter : lower)
    if (letter >= 'A' && letter <= 'Z')
      letter = static_cast<char>(letter - 'A' + 'a');
  for (size_t arch = 0; arch < archNames.size(); ++arch)
    if (archNames[arch] == lower || archNames[arch] == lower + "a")
      return static_cast<Arch>(arch);
  return std::nullopt;
}
