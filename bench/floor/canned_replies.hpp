// The floor's whole idea of HTTP: one fixed reply for every so many bytes received.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "wire/plaintext.hpp"

namespace bench {

inline constexpr int most_connections = 1000;
inline constexpr std::size_t receive_size = 2048;

class CannedReplies {
 public:
  CannedReplies() {
    const std::string reply = format_reply(plaintext_body);
    reply_size_ = reply.size();
    for (std::size_t count = 0; count <= receive_size / request_size_; ++count) {
      replies_ += reply;
    }
  }

  /// `connection` is below `most_connections`.
  void reset(int connection) { leftovers_[connection] = 0; }

  /// What is owed for `received` more bytes, at most `receive_size`. Valid as long as this object.
  std::string_view answer(int connection, std::size_t received) {
    const std::size_t total = leftovers_[connection] + received;
    leftovers_[connection] = total % request_size_;
    return {replies_.data(), total / request_size_ * reply_size_};
  }

 private:
  std::size_t request_size_ = format_request("GET", plaintext_path).size();
  std::size_t reply_size_ = 0;
  std::string replies_;
  std::vector<std::size_t> leftovers_ = std::vector<std::size_t>(most_connections);
};

}  // namespace bench
