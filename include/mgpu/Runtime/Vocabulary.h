//===- Vocabulary.h - The user's words for ops and buffers ------*- C++ -*-===//
//
// The runtime builds each message once, with fields where it names something.
// A front end supplies a vocabulary, which spells those as the run ends.
//
//===----------------------------------------------------------------------===//

#ifndef MGPU_RUNTIME_VOCABULARY_H
#define MGPU_RUNTIME_VOCABULARY_H

#include "mgpu/Runtime/Finding.h"

namespace mgpu::rt {

/// What an op was written in. `Nvgpu` includes the gpu dialect.
enum class Language : uint8_t { Ptx, Nvvm, Nvgpu, Mgpu, Pallas, PallasTpu };

/// Where the options come from: flags, Python's `run`, or its `interpret`.
enum class Caller : uint8_t { Command, Python, PythonBlock };

enum class Term : uint8_t {
#define MGPU_TERM(name, ...) name,
#include "mgpu/Runtime/Terms.def"
};

std::string spell(Term term, Language language, Caller caller = Caller::Command,
                  std::span<const std::string> arguments = {});

struct Vocabulary {
  /// Bytes that the user knows as a buffer, and the program only as part of a
  /// larger one. Parts may overlap, since scopes reuse memory.
  struct Part {
    std::string whole, name;
    int64_t offset, bytes;
    /// Each "FILE:LINE" that uses it.
    std::vector<std::string> places;
  };

  /// A buffer that the front end has made for the user.
  struct Alias {
    std::string name;
    size_t rank;
    /// What each leading dimension counts, such as "device". The user does not
    /// see those.
    std::vector<std::string> owners;
    /// If not empty, the fix of every race on it.
    std::string raceFix;
  };

  /// Takes the ops that a message is about. Without it, that is `Mgpu`.
  std::function<Language(std::span<const Site>)> getLanguage = {};
  Severities::IsAt isAt = {};
  Caller caller = Caller::Command;
  std::vector<Part> parts = {};
  std::vector<Alias> aliases = {};
  /// False for a TPU's program, whose report must name no GPU.
  bool namesGpu = true;
};

/// Turns every text of `outcome` into plain words, and gives each finding its
/// subjects and accesses. `run` and `explore` do this themselves.
void spell(Outcome &outcome, const Vocabulary &vocabulary);

/// The same for one text, which is about the op at `site`.
std::string spell(std::string_view text, Site site,
                  const Vocabulary &vocabulary);

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_VOCABULARY_H
