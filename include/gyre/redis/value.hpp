// A message of RESP, Redis's protocol, whatever its type; and an error reply as an exception.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gyre/core/error.hpp>

namespace gyre::redis {

struct Value {
  enum class Kind { null, status, error, string, integer, real, boolean, array, map, set, push };

  Kind kind = Kind::null;
  /// Of a status, an error or a string, and the digits of a real.
  std::string text = {};
  /// Also a boolean.
  std::int64_t integer = 0;
  /// A map's keys and values alternate.
  std::vector<Value> items = {};

  bool operator==(const Value&) const = default;
};

/// The server has answered with an error. Its code is `internal`, unless the server could not take
/// the command just then, and had not run it: `unavailable`.
class [[gnu::visibility("default")]] Error : public gyre::Error {
 public:
  explicit Error(std::string_view reply);

  /// Its first word, such as "WRONGTYPE".
  const std::string& prefix() const { return prefix_; }

 private:
  std::string prefix_;
};

}  // namespace gyre::redis
