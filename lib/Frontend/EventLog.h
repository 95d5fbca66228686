//===- EventLog.h - The events that a run logs ------------------*- C++ -*-===//

#ifndef MGPU_LIB_FRONTEND_EVENTLOG_H
#define MGPU_LIB_FRONTEND_EVENTLOG_H

#include "Escape.h"
#include "mgpu/Report/Report.h"
#include "mgpu/Runtime/Options.h"

#include "llvm/Support/raw_ostream.h"

namespace mgpu {

/// Holds events until the run is over, since only then are its sites known.
class EventLog {
public:
  void listenTo(rt::Options &options) {
    options.log = [this](rt::Site site, std::string_view event) {
      events.push_back({site, std::string(event)});
    };
  }

  void print(llvm::raw_ostream &out, const Locate &locate) const {
    for (const rt::Note &event : events) {
      if (std::optional<SourcePosition> at = locate(event.site))
        out << escapeControls(at->file) << ":" << at->line << ":" << at->column
            << ": ";
      out << escapeControls(event.message) << "\n";
    }
  }

private:
  std::vector<rt::Note> events;
};

} // namespace mgpu

#endif // MGPU_LIB_FRONTEND_EVENTLOG_H
