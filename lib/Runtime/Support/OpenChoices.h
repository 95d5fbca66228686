//===- OpenChoices.h - What one schedule cannot vouch for -------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SUPPORT_OPENCHOICES_H
#define MGPU_LIB_RUNTIME_SUPPORT_OPENCHOICES_H

#include "mgpu/Runtime/Finding.h"

#include <algorithm>

namespace mgpu::rt {

/// How many of a choice's outcomes exploring can reach.
enum class Reach : uint8_t { None, Sampled, All };

/// The ops whose outcome clocks did not fix, in the order of their first use.
class OpenChoices {
public:
  /// Only the first choice at `site` calls `describe`.
  template <typename Describe>
  void add(Site site, Reach reach, const Describe &describe) {
    widen(reach, reach);
    if (std::ranges::count(notes, site, &Note::site) == 0)
      notes.push_back({site, describe()});
  }

  void absorb(const OpenChoices &later) {
    widen(later.least, later.most);
    for (const Note &note : later.notes)
      add(note.site, later.least, [&] { return note.message; });
  }

  bool empty() const { return notes.empty(); }
  bool canAnyBeExplored() const { return most != Reach::None; }
  bool canAllBeExplored() const { return least == Reach::All; }
  const std::vector<Note> &getNotes() const { return notes; }

private:
  void widen(Reach low, Reach high) {
    least = std::min(least, low);
    most = std::max(most, high);
  }

  std::vector<Note> notes;
  Reach least = Reach::All;
  Reach most = Reach::None;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SUPPORT_OPENCHOICES_H
