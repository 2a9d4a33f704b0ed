// The master: it holds the listeners, leads its workers through their start, every change and their
// stop, and answers the control socket. It never reads a client's bytes, or runs a module's code.
#pragma once

#include <gyre/core/scope.hpp>
#include <gyre/core/semaphore.hpp>
#include <gyre/core/signals.hpp>
#include <gyre/net/listener.hpp>

#include "node/admin_keeper.hpp"
#include "node/membership.hpp"

namespace gyre::node {

class Master {
 public:
  /// Throws one line, before any worker is started.
  Master(const Source& source, Membership::Maker make_membership);
  /// Takes the place of the master that this process was before its exec.
  Master(const Succession& succession, Membership::Maker make_membership);
  ~Master();

  /// Serves until it is stopped, with `companion` running beside it once the workers are up.
  /// Throws one line if they cannot start.
  void run(std::function<Step<>()> companion = {});

  /// Changes are made one at a time, in order.
  Step<Reply> change(Request request, net::Socket* client = nullptr);

 private:
  Master(Release release, std::optional<Succession> succession, Membership::Maker make_membership);

  Step<> start(std::function<Step<>()> companion);
  Step<> finish_upgrade();
  Step<> leave();
  Membership& membership();
  Step<Lines> carry_out(Request request, net::Socket* client);
  Step<> upgrade(Request request, net::Socket& client);
  Step<> roll_back_unasked(std::string reason);
  Step<> attend(net::Socket client);
  Step<Reply> tell(Request request);
  void count_change(std::string_view what, bool has_failed);
  void on_signal(int number);
  void stop();
  Status status();

  std::optional<Succession> inherited_;
  RunFolder folder_;
  Loop loop_;
  Signals signals_;
  Crew crew_;
  Swapper swapper_;
  net::Listener control_;
  std::optional<AdminKeeper> admin_;
  Mutex one_change_;
  /// Null outside a cluster.
  std::unique_ptr<Membership> membership_;
  bool has_companion_ = false;
  NodeState state_ = NodeState::starting;
  TimePoint started_at_ = Clock::now();
  Scope changes_{loop_};
  Scope leaving_{loop_};
  Scope controlling_{loop_};
};

}  // namespace gyre::node
