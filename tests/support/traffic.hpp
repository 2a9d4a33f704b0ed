// Load on the benchmark's service, from a thread of its own, that checks every count it is given.
#pragma once

#include <atomic>
#include <string>
#include <thread>

#include <gyre/net/address.hpp>

namespace gyre::testing {

class Traffic {
 public:
  /// Counts on many keys, over connections that it holds and over new ones. It fails the test if a
  /// connection is refused or closed, or a count is not one more than the last.
  explicit Traffic(const net::Address& address);
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;
  ~Traffic();

  /// Waits until every key has been counted again.
  void wait_for_round() const;

 private:
  void count(const net::Address& address);

  std::atomic<int> rounds_ = 0;
  std::atomic<bool> is_over_ = false;
  std::thread thread_;
};

}  // namespace gyre::testing
