// The replies that a Session has given to calls with idempotency keys.
#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include <gyre/reflect/bytes.hpp>

#include "app/key_hash.hpp"
#include "app/wall_clock.hpp"

namespace gyre {

class SessionHost;

struct Receipt {
  static std::int64_t digest_of(std::string_view method, std::string_view arguments);

  Bytes once;
  /// Tells a retry from another call with the same key.
  std::int64_t digest = 0;
  std::string reply;
  WallTime expires_at = 0;
};

/// They count towards the host's memory.
class Receipts {
 public:
  explicit Receipts(SessionHost& host) : host_(host) {}
  Receipts(const Receipts&) = delete;
  Receipts& operator=(const Receipts&) = delete;
  ~Receipts();

  /// Null if there is none, or it has expired.
  const Receipt* find(std::string_view once);
  void add(Receipt receipt);
  std::vector<Receipt> all() const { return {by_age_.begin(), by_age_.end()}; }

 private:
  void drop_oldest();

  SessionHost& host_;
  std::deque<Receipt> by_age_;
  std::unordered_map<std::string_view, const Receipt*, KeyHash> by_key_;
};

}  // namespace gyre
