//===- OutputFiles.cpp - Files that change together or not at all ---------===//

#include "OutputFiles.h"

#include "Formats.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

#include <filesystem>
#include <unistd.h>

using namespace llvm;
using namespace mgpu;
namespace fs = sys::fs;

static Error cannotWrite(StringRef path, const Twine &reason) {
  return createStringError("cannot write '" + path + "': " + reason);
}

/// Also follows a link whose target does not exist yet.
static std::filesystem::path followLinks(std::filesystem::path path,
                                         std::error_code &error) {
  constexpr int maxLinks = 40;
  for (int i = 0; i < maxLinks && std::filesystem::is_symlink(path, error); ++i)
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  return std::filesystem::weakly_canonical(
      std::filesystem::absolute(path, error), error);
}

/// To replace the file behind a standard stream would lose what goes there.
static std::optional<int> findStandardStream(StringRef path) {
  if (path == "-")
    return STDOUT_FILENO;
  fs::file_status named, open;
  for (int descriptor : {STDOUT_FILENO, STDERR_FILENO})
    if (!fs::status(path, named) && !fs::status(descriptor, open) &&
        fs::equivalent(named, open))
      return descriptor;
  return std::nullopt;
}

OutputFiles::~OutputFiles() {
  for (File &file : files)
    if (!file.temporary.empty())
      std::ignore = fs::remove(file.temporary);
}

void OutputFiles::discardReport(StringRef path) {
  if (findStandardStream(path) || !fs::can_write(path) ||
      !holdsReport(path.str()))
    return;
  if (ErrorOr<fs::perms> mode = fs::getPermissions(path))
    permissions[path] = *mode;
  // If it cannot be removed then it cannot be replaced, which `reserve` tells.
  std::error_code error;
  std::filesystem::remove(followLinks(path.str(), error), error);
}

void OutputFiles::protect(StringRef path, StringRef role) {
  fs::file_status status;
  if (path == "-" ? fs::status(STDIN_FILENO, status) : fs::status(path, status))
    return;
  if (fs::is_regular_file(status))
    taken.try_emplace(status.getUniqueID(), "it is " + role.str());
}

Error OutputFiles::reserve(StringRef path) {
  if (path.empty())
    return cannotWrite(path, "the name is empty");
  fs::file_status status;
  bool exists = !fs::status(path, status);
  if (exists && fs::is_directory(status))
    return cannotWrite(path, "it is a directory");
  if (exists && path != "-" && taken.contains(status.getUniqueID()))
    return cannotWrite(path, taken[status.getUniqueID()]);
  std::optional<int> descriptor = findStandardStream(path);
  if (descriptor || (exists && !fs::is_regular_file(status))) {
    files.push_back({path.str(), path.str(), "", descriptor});
    return Error::success();
  }
  if (exists && !fs::can_write(path))
    return cannotWrite(path, "it is read-only");

  std::error_code error;
  std::filesystem::path target = followLinks(path.str(), error);
  if (error)
    return cannotWrite(path, error.message());
  if (any_of(files, [&](const File &file) { return file.target == target; }))
    return cannotWrite(path, "it is named for two outputs");
  // llvm::sys::fs::TempFile would replace each '%' in a folder's name too.
  std::string temporary = (target.parent_path() / ".mgpu-").string() +
                          utohexstr(sys::Process::GetRandomNumber()) + "-" +
                          std::to_string(sys::Process::getProcessId());
  raw_fd_ostream created(temporary, error, fs::CD_CreateNew);
  if (error)
    return cannotWrite(path, error.message());
  sys::RemoveFileOnSignal(temporary);
  files.push_back({path.str(), target.string(), temporary});
  if (exists) {
    protect(path, "named for two outputs");
    permissions[path] = status.permissions();
  }
  if (permissions.contains(path))
    error = fs::setPermissions(temporary, permissions[path]);
  return error ? cannotWrite(path, error.message()) : Error::success();
}

Error OutputFiles::write(StringRef path,
                         function_ref<void(raw_ostream &)> contents) {
  File &file =
      *find_if(files, [&](const File &file) { return file.path == path; });
  std::error_code error;
  raw_fd_ostream stream =
      file.descriptor
          ? raw_fd_ostream(*file.descriptor, /*shouldClose=*/false)
          : raw_fd_ostream(file.temporary.empty() ? file.path : file.temporary,
                           error);
  if (!error) {
    contents(stream);
    // Some file systems report a full disk only when the file is closed.
    if (file.temporary.empty())
      stream.flush();
    else
      stream.close();
    error = stream.error();
    stream.clear_error();
  }
  file.written = !error;
  return error ? cannotWrite(path, error.message()) : Error::success();
}

Error OutputFiles::commit() {
  for (File &file : files) {
    if (!file.written || file.temporary.empty())
      continue;
    if (std::error_code error = fs::rename(file.temporary, file.target))
      return cannotWrite(file.path, error.message());
    file.temporary.clear();
  }
  return Error::success();
}
