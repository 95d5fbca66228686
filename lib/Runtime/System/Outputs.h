//===- Outputs.h - What a program is to have written ------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_SYSTEM_OUTPUTS_H
#define MGPU_LIB_RUNTIME_SYSTEM_OUTPUTS_H

#include "Memory/Allocation.h"
#include "Memory/View.h"
#include "Support/FindingLog.h"

namespace mgpu::rt {

/// The results of one run, and its arguments that start unwritten.
class Outputs {
public:
  void add(const View &view) { views.push_back(view); }

  const std::vector<View> &get() const { return views; }
  /// Names the allocation of `buffer`, or later a launch that may write it.
  void noteWriter(const Buffer &buffer, Site site) {
    if (!Allocation::of(buffer).written.isWhole())
      writers[buffer.number] = {site, ++notes};
  }
  /// Names a launch that may write all that has an address.
  void noteWriterOfAddressed(Site site) { writerOfAddressed = {site, ++notes}; }

  /// Reports the elements that nothing has written (MEM6).
  void check(FindingLog &log) const;

private:
  std::vector<View> views;
  struct Writer {
    Site site = noSite;
    int64_t order = 0;
  };
  std::map<int64_t, Writer> writers;
  Writer writerOfAddressed;
  int64_t notes = 0;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_SYSTEM_OUTPUTS_H
