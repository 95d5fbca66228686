//===- OpenChoices.h - What one schedule cannot vouch for -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_OPENCHOICES_H
#define MGPU_LIB_RUNTIME_SUPPORT_OPENCHOICES_H

#include "mgpu/Runtime/Finding.h"

#include <algorithm>

namespace mgpu::rt {

/// How many of a choice's outcomes exploring can reach.
enum class Reach : uint8_t { All, Sampled };

/// The ops whose outcome clocks did not fix, in the order of their first use.
class OpenChoices {
public:
  /// Only the first choice at `site` calls `describe`.
  template <typename Describe>
  void add(Site site, Reach reach, const Describe &describe) {
    areAllReachable &= reach == Reach::All;
    if (std::ranges::count(notes, site, &Note::site) == 0)
      notes.push_back({site, describe()});
  }

  void absorb(const OpenChoices &later) {
    for (const Note &note : later.notes)
      add(note.site, later.areAllReachable ? Reach::All : Reach::Sampled,
          [&] { return note.message; });
  }

  bool empty() const { return notes.empty(); }
  bool canAllBeExplored() const { return areAllReachable; }
  const std::vector<Note> &getNotes() const { return notes; }

private:
  std::vector<Note> notes;
  bool areAllReachable = true;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_OPENCHOICES_H
