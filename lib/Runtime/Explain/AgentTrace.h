//===- AgentTrace.h - Listens to one agent ----------------------*- C++ -*-===//

#ifndef MGPU_LIB_RUNTIME_EXPLAIN_AGENTTRACE_H
#define MGPU_LIB_RUNTIME_EXPLAIN_AGENTTRACE_H

#include "Explain/Episode.h"
#include "Memory/View.h"

#include <map>

namespace mgpu::rt {

class ClusterTrace;

/// The machine tells this what an agent does. Only the agents of a traced
/// cluster have one.
///
/// After a deadlock the machine may *look ahead*: it lets the blocked agents go
/// on, with waits and arrivals that do nothing, to learn whom each would
/// signal.
class AgentTrace {
public:
  /// How an access is carried out.
  struct Manner {
    Engine engine;
    Effect effect;
    MgpuiScope scope;
    Stamp completion;
  };
  struct OpenWait {
    EpisodeRef episode;
    /// Null if it waits for something else.
    ChannelRef channel;
    int64_t round;
  };
  /// A signal that the agent would send if it were not blocked.
  struct Intent {
    ChannelRef channel;
    Site site;
    bool isDelivery;
  };

  /// `whole` is the warpgroup of a warp, the warp of a lane, or else null.
  AgentTrace(ClusterTrace &cluster, const Timeline &timeline,
             AgentTrace *whole);

  void enterLoop(Site loop, int64_t first, int64_t stride);
  void exitLoop();
  /// Starts an iteration or a call, when the cluster has taken `steps`. Returns
  /// false if the agent has looked far enough ahead.
  bool step(int64_t steps);

  /// These start and end a warp's part in `mgpu.warps`, and end its
  /// warpgroup's.
  void startWarp();
  void endWarp();
  void joinWarps();
  void exit();

  /// Says that a lane waits for others of its warp, and then that it goes on.
  void park();
  void unpark();
  /// Makes a warp go on from where `lane` is.
  void follow(const AgentTrace &lane);

  void access(const View &view, const std::byte *mask, const Manner &manner);
  /// For an op that no other method fits. `object` names its buffer, if any.
  void act(Activity activity, std::string name, std::string_view object = {});
  void fence(const char *name) { act(Activity::Fence, name); }

  /// These three come before the checker hears of the op. `bytes` are expected.
  void arrive(const ChannelRef &channel, int64_t round, int64_t bytes = 0);
  void expect(const ChannelRef &channel, int64_t round, int64_t bytes);
  void deliver(const ChannelRef &channel, int64_t round, int64_t bytes,
               const Stamp &completion);

  /// A test that fails starts a wait, which lasts until the agent does anything
  /// else.
  void startWait(const ChannelRef &channel, int64_t round = 0);
  void startWait(const char *what);
  /// Follows the acquire. It does nothing if there is no wait.
  void endWait();
  /// Follows a wait that leaves at most `pending` groups of work in flight.
  void waitForGroups(Engine engine, const char *what, int64_t pending = 0);

  /// Returns the channel of a flag.
  ChannelRef getFlag(const View &element, std::pair<int64_t, int64_t> name);
  /// An op on one flag. If it `reads`, `endWait` must follow.
  void useFlag(const ChannelRef &flag, const View &element,
               const Manner &manner, bool reads, bool signals);

  bool looksAhead() const;
  bool isWaitingOnChannel() const { return wait && wait->channel; }

  /// Returns an episode for an op of which the machine has said nothing.
  EpisodeRef recall(Site site, OpNumber op, Activity activity,
                    std::string name);

  const AgentId id;
  const Component component;
  AgentTrace *const whole;
  std::optional<OpenWait> wait;
  /// The last wait that ended, which a loop may be repeating.
  std::optional<OpenWait> lastWait;
  /// Whether it runs: a warp does only inside `mgpu.warps`.
  bool isLive;
  /// Set if it was live when the cluster could not go on.
  bool isBlocked = false;
  /// The first for each channel.
  std::vector<Intent> intents;

private:
  Viewpoint getViewpoint() const;
  /// Ends a wait that was only a test, and lets watches see the last op.
  void startOp();
  EpisodeRef make(Activity activity, std::function<std::string()> describe);
  /// Makes an episode that is over at once.
  EpisodeRef pass(Activity activity, std::function<std::string()> describe);
  void issue(const View &view, const std::byte *mask, const Manner &manner);
  void intend(const ChannelRef &channel, bool isDelivery);
  void close(const EpisodeRef &episode, std::vector<EpisodeRef> sources);

  ClusterTrace &cluster;
  const Timeline &timeline;
  int64_t time = 0;
  std::vector<Iteration> loops;
  /// What the op `issuer` has started.
  OpNumber issuer = 0;
  std::vector<std::pair<EpisodeRef, std::vector<const Buffer *>>> works;
  std::optional<int64_t> stepsAtLookAhead;
};

} // namespace mgpu::rt

#endif // MGPU_LIB_RUNTIME_EXPLAIN_AGENTTRACE_H
