//===- LoggedParts.cpp - The log of a part of a buffer --------------------===//

#include "LoggedParts.h"

#include "llvm/ADT/STLExtras.h"

using namespace mgpu;

/// Only the barriers that are not in memory have no quotes, and count rounds.
static bool isAbout(std::string_view event, const std::string &name) {
  return event.find("'" + name + "'") != std::string_view::npos ||
         event.find(" " + name + " round ") != std::string_view::npos;
}

void mgpu::filterLogByParts(rt::Options &options) {
  std::vector<std::string> &names = options.logFilter.buffers;
  if (!options.log ||
      llvm::none_of(options.vocabulary.parts, [&](const auto &part) {
        return llvm::is_contained(names, part.name);
      }))
    return;
  // The runtime filters by whole buffers, and finds a part only as it spells.
  options.log = [log = std::move(options.log),
                 names = std::exchange(names, {})](rt::Site site,
                                                   std::string_view event) {
    if (site == rt::noSite || llvm::any_of(names, [&](const std::string &name) {
          return isAbout(event, name);
        }))
      log(site, event);
  };
}
