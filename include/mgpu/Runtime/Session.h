//===- Session.h - Running a converted program ------------------*- C++ -*-===//

#ifndef MGPU_RUNTIME_SESSION_H
#define MGPU_RUNTIME_SESSION_H

#include "mgpu/Runtime/ABI.h"
#include "mgpu/Runtime/Array.h"
#include "mgpu/Runtime/Finding.h"
#include "mgpu/Runtime/Options.h"

#include <functional>

namespace mgpu::rt {

/// Calls `program` as host code on the calling thread, with a fresh simulated
/// device. The context that it gets is for the functions of ABI.h, and dies
/// with the call.
///
/// The runtime stops a program by throwing through it, so the program's frames
/// must be able to unwind. Runs share no state and may overlap in time.
Outcome run(const Options &options,
            const std::function<void(MgpuiContext *)> &program);

/// Host code that returns its results, from `exportArray`.
using HostProgram = std::function<std::vector<Array>(MgpuiContext *)>;

/// Like `run`, but where clocks leave a choice open it calls `program` again,
/// for other schedules. Only the first call prints and gives the `results`.
/// Each call must import the same arrays, which end as the first has left them.
Outcome explore(const Options &options, const HostProgram &program,
                std::vector<Array> &results);

/// Simulated devices that outlive each piece of host code, for a program that
/// cannot be run twice. Each launch is explored and explained alone as it ends,
/// from a copy of the pages that it has written. The options `replay` and `log`
/// have no effect.
class Session {
public:
  explicit Session(Options options);
  ~Session();

  /// Returns the number of one more module, which has global variables of its
  /// own. A session starts with module 0. No two ops may have the same site.
  size_t addModule();

  /// Runs `code` as for `run`. Its refs and addresses stay valid. Returns false
  /// once anything has stopped the session, and then runs nothing more.
  bool call(const std::function<void(MgpuiContext *)> &code, size_t module = 0);

  /// Returns what came of the launches that have ended since the last call.
  std::vector<Outcome> takeLaunches();

  /// Waits for all streams, and returns what came of all but the launches.
  Outcome finish();

private:
  struct State;
  std::unique_ptr<State> state;
};

/// Makes `array` a buffer of global memory. Kernels write to the array itself,
/// unless its elements are smaller than a byte.
MgpuiRef importArray(MgpuiContext *host, std::string name, const Array &array);

/// Like `importArray`, but the buffer starts as unwritten memory.
MgpuiRef importUnwritten(MgpuiContext *host, std::string name,
                         const Array &array);

/// Returns the contents of a view of global memory. They outlive the run.
Array exportArray(MgpuiContext *host, MgpuiRef ref);

} // namespace mgpu::rt

#endif // MGPU_RUNTIME_SESSION_H
