#include "support/traffic.hpp"

#include <fmt/core.h>

#include <deque>

#include "support/client.hpp"
#include "support/loop_test.hpp"

namespace gyre::testing {

Traffic::Traffic(const net::Address& address)
    : thread_([this, address] {
        EXPECT_NO_THROW(count(address));
        is_over_ = true;
      }) {
  wait_for_round();
}

Traffic::~Traffic() {
  is_over_ = true;
  thread_.join();
}

void Traffic::wait_for_round() const {
  const int awaited = rounds_ + 2;
  wait_until([&] { return rounds_ >= awaited || is_over_; });
}

void Traffic::count(const net::Address& address) {
  constexpr std::size_t connections = 12;
  constexpr std::size_t depth = 8;
  std::deque<Client> clients;
  while (clients.size() < connections) {
    clients.emplace_back(address);
  }
  while (!is_over_) {
    clients.back() = Client(address);
    for (std::size_t key = 0; key < connections * depth; ++key) {
      clients[key / depth].send(request("POST", fmt::format("/hits/traffic{}", key)));
    }
    const std::string expected = fmt::format(R"({{"hits":{}}})", rounds_ + 1);
    for (std::size_t key = 0; key < connections * depth; ++key) {
      ASSERT_EQ(clients[key / depth].read_reply().body, expected) << "key " << key;
    }
    ++rounds_;
  }
}

}  // namespace gyre::testing
