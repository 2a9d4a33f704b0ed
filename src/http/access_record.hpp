// What the access log keeps of a request until its reply has ended.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <gyre/core/activity.hpp>
#include <gyre/core/time.hpp>

#include "http/head.hpp"

namespace gyre::http {

class HttpExchange;

class AccessRecord {
 public:
  /// `head` is null for a request that could not be read.
  AccessRecord(const HttpExchange& exchange, const Head* head);

  /// A status of 0 means that the client left before any reply.
  void write(int status, std::optional<int> grpc_status, std::uint64_t body_size,
             std::string_view request_id) const;

 private:
  TimePoint start_ = Clock::now();
  Activity* activity_;
  std::string client_;
  std::string method_;
  std::string path_;
  std::string user_agent_;
};

}  // namespace gyre::http
