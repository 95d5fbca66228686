//===- Severity.cpp - Overrides of severities, as text --------------------===//

#include "Severity.h"

#include "Errors.h"

using namespace mlir;
using namespace mgpu;

llvm::Error mgpu::setSeverity(rt::Severities &severities, StringRef setting) {
  auto [subject, level] = setting.rsplit('=');
  auto [name, place] = subject.split('@');
  if (place.empty() && subject.ends_with("@"))
    return makeError("'{0}' names no file after its @", setting);
  for (rt::Severity severity :
       {rt::Severity::Error, rt::Severity::Warning, rt::Severity::Ignore}) {
    if (level != StringRef(rt::getName(severity)))
      continue;
    if (severities.set(name, severity, place))
      return llvm::Error::success();
    return makeError("no finding has the kind or rule '{0}', and no assumption "
                     "has that id",
                     name);
  }
  return makeError("'{0}' must end in =error, =warning or =ignore", setting);
}

llvm::Error mgpu::readSeverities(ModuleOp module, rt::Severities &severities) {
  constexpr StringLiteral name = "mgpu.severity";
  Attribute attribute = module->getAttr(name);
  if (!attribute)
    return llvm::Error::success();
  auto settings = dyn_cast<ArrayAttr>(attribute);
  if (!settings || !llvm::all_of(settings, llvm::IsaPred<StringAttr>))
    return makeError("'{0}' must be an array of strings", name);
  for (StringRef setting : settings.getAsValueRange<StringAttr>())
    if (llvm::Error error = setSeverity(severities, setting))
      return makeError("'{0}': {1}", name, llvm::toString(std::move(error)));
  return llvm::Error::success();
}

bool mgpu::isAt(Location location, StringRef place) {
  std::pair<StringRef, StringRef> parts = place.rsplit(':');
  unsigned line = 0;
  bool hasLine = !parts.second.getAsInteger(10, line);
  StringRef file = hasLine ? parts.first : place;
  return location
      ->walk([&](Location part) {
        auto position = dyn_cast<FileLineColRange>(part);
        if (!position || (hasLine && position.getStartLine() != line))
          return WalkResult::advance();
        StringRef path = position.getFilename();
        return path.consume_back(file) && (path.empty() || path.ends_with("/"))
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}
