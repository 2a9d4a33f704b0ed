#include "redis/server.hpp"

#include <gyre/core/loop.hpp>

namespace gyre::redis {
namespace {

constexpr std::size_t most_held = 100'000;

}  // namespace

Server::Server(Loop& loop, Dial dial, Duration timeout, Duration patience)
    : loop_(loop),
      dial_(std::move(dial)),
      timeout_(timeout),
      patience_(patience),
      pool_([this] { return open_own(); }, {.name = "redis"}),
      connecting_(loop) {}

void Server::hold(Request& request) {
  held_count_ = held_.empty() ? 0 : held_count_;
  if (++held_count_ > most_held) {
    request.fail({Code::overloaded, "too many commands are waiting for a connection"});
    return;
  }
  held_.push_back(request);
  if (connecting_.size() == 0) {
    connecting_.adopt(connect());
  }
}

Step<> Server::connect() {
  // An outage that nobody has seen for a while may be another one.
  if (down_since_ == never || loop_.now() > later(last_tried_, timeout_)) {
    down_since_ = loop_.now();
  }
  for (Backoff backoff = fresh_backoff; !held_.empty();) {
    try {
      net::Socket socket = co_await dial_();
      wire_ = std::make_unique<Wire>(std::move(socket), timeout_);
      std::erase_if(retired_, [](const auto& wire) { return wire->is_quiet(); });
      down_since_ = never;
      while (Request* request = held_.pop_front()) {
        wire_->send(*request);
      }
      co_return;
    } catch (const gyre::Error& error) {
      last_tried_ = loop_.now();
      if (error.code() != Code::unavailable || loop_.now() >= later(down_since_, patience_)) {
        while (Request* request = held_.pop_front()) {
          request->fail(error);
        }
      }
    }
    co_await backoff.pause();
  }
}

Step<Server::Pooled> Server::open_own() {
  net::Socket socket = co_await dial_();
  Pooled pooled{std::make_unique<Own>(std::move(socket), timeout_)};
  own_.push_back(*pooled.own);
  co_return pooled;
}

Step<> Server::use_own(std::function<Step<>(Wire&)> work) {
  return pool_.use([work = std::move(work)](Pooled& pooled) { return work(pooled.own->wire); });
}

void Server::retire() {
  if (wire_) {
    retired_.push_back(std::move(wire_));
  }
  for (Own& own : own_) {
    own.wire.abandon("the server is no longer the master");
  }
}

}  // namespace gyre::redis
