#include "support/relay.hpp"

#include <sys/socket.h>

#include <list>

#include "net/sockets.hpp"
#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

// The size of what it has passed on; 0 if `from` has ended, and -1 if it has nothing.
ssize_t pass(const Descriptor& from, const Descriptor& to) {
  char bytes[65536];
  const ssize_t count = recv(from.number(), bytes, sizeof bytes, MSG_DONTWAIT);
  if (count > 0) {
    send(to.number(), bytes, count, MSG_NOSIGNAL);
  }
  return count < 0 && errno != EAGAIN ? 0 : count;
}

}  // namespace

Relay::Relay(std::uint16_t server_port, const std::string& own_address)
    : listener_(net::open_listener(net::Address::parse(own_address))),
      thread_([this, server_port] { serve(server_port); }) {}

Relay::~Relay() {
  is_over_ = true;
  thread_.join();
}

void Relay::cut() {
  must_cut_ = true;
  wait_until([this] { return !must_cut_; });
}

void Relay::forget_newest() {
  must_forget_ = true;
  wait_until([this] { return !must_forget_; });
}

void Relay::serve(std::uint16_t server_port) {
  const auto server = net::Address::parse(std::to_string(server_port));
  std::list<std::pair<Descriptor, Descriptor>> pairs;
  decltype(pairs) forgotten;
  for (; !is_over_; std::this_thread::sleep_for(200us)) {
    if (must_cut_) {
      pairs.clear();
      must_cut_ = false;
    }
    if (must_forget_ && !pairs.empty()) {
      pass(pairs.back().first, pairs.back().second);
      forgotten.splice(forgotten.end(), pairs, std::prev(pairs.end()));
      must_forget_ = false;
    }
    if (Descriptor client(holds_new_connections
                              ? -1
                              : accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
        client) {
      Descriptor upstream(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
      if (connect(upstream.number(), server.native(), server.native_size()) == 0) {
        pairs.emplace_back(std::move(client), std::move(upstream));
      }
      ++accepted;
    }
    pairs.remove_if([this](const auto& pair) {
      const ssize_t request = holds_requests ? -1 : pass(pair.first, pair.second);
      reads += request > 0 ? 1 : 0;
      return request == 0 || (!holds_replies && pass(pair.second, pair.first) == 0);
    });
  }
}

}  // namespace gyre::testing
