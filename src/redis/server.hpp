// One server: the connection that commands share, which is opened again when it is next needed, and
// a pool for those that need one of their own.
#pragma once

#include <functional>

#include <gyre/core/scope.hpp>
#include <gyre/net/pool.hpp>

#include "core/backoff.hpp"
#include "redis/wire.hpp"

namespace gyre::redis {

using Dial = std::function<Step<net::Socket>()>;

inline constexpr Backoff fresh_backoff{Duration(10), Duration(250)};

class Server {
 public:
  /// Requests wait through an outage, in order, until it has lasted for `patience`.
  Server(Loop& loop, Dial dial, Duration timeout, Duration patience);

  void submit(Request& request) {
    if (wire_ && wire_->is_open()) [[likely]] {
      wire_->send(request);
    } else {
      hold(request);
    }
  }

  /// Awaits `work(Wire&)`, whose connection is closed if that throws.
  Step<> use_own(std::function<Step<>(Wire&)> work);

  /// It may no longer be the right one. Later commands get new connections, and those that are
  /// under
  /// way on the shared one still get their replies.
  void retire();
  void resize_pool(std::size_t size) { pool_.resize(size); }

 private:
  /// A pooled connection.
  struct Own : Link<Own> {
    Own(net::Socket socket, Duration timeout) : wire(std::move(socket), timeout) {}

    Wire wire;
  };
  struct Pooled {
    bool is_reusable() const { return own->wire.is_reusable(); }

    std::unique_ptr<Own> own;
  };

  void hold(Request& request);
  Step<> connect();
  Step<Pooled> open_own();

  Loop& loop_;
  Dial dial_;
  Duration timeout_;
  Duration patience_;
  std::unique_ptr<Wire> wire_;
  std::vector<std::unique_ptr<Wire>> retired_;
  List<Request> held_;
  std::size_t held_count_ = 0;
  TimePoint down_since_ = never;
  TimePoint last_tried_;
  List<Own> own_;
  net::Pool<Pooled> pool_;
  Scope connecting_;
};

}  // namespace gyre::redis
