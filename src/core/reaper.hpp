// The end of a child process. A child is reaped only when its owner lets go, and not as it exits:
// until then its id, which is also its group's, cannot pass to a stranger that a signal would hit.
#pragma once

#include <sys/types.h>

#include <list>
#include <optional>
#include <utility>

#include <gyre/core/process.hpp>
#include <gyre/core/watch.hpp>

namespace gyre {

/// Collects children that have been killed, as they die.
class Reaper {
 public:
  explicit Reaper(Loop& loop) : loop_(loop) {}
  /// Blocks until the last of them has died.
  ~Reaper();

  void adopt(pid_t id, Descriptor pidfd);

 private:
  struct Dying {
    pid_t id;
    std::optional<Watch> watch;
  };

  Loop& loop_;
  std::list<Dying> dying_;
};

/// Sole ownership of a child that leads its group. It is destroyed on the loop's thread.
class OwnedChild {
 public:
  /// If the child cannot be watched, this kills it, blocks until it has died, and throws.
  OwnedChild(Reaper& reaper, pid_t id);
  OwnedChild(OwnedChild&& other) noexcept = default;
  ~OwnedChild();

  pid_t id() const { return id_; }
  /// Readable once the child has ended.
  const Descriptor& pidfd() const { return pidfd_; }
  /// Nothing while the child runs.
  std::optional<ExitStatus> status() const;
  void signal_group(int signal) const;

 private:
  Reaper& reaper_;
  pid_t id_;
  Descriptor pidfd_;
};

}  // namespace gyre
