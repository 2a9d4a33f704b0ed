// What the tests of gRPC share.
#pragma once

#include <fmt/core.h>

#include <gyre/grpc/client_options.hpp>

#include "echo.gyre.hpp"
#include "support/frame_client.hpp"
#include "support/service_test.hpp"
#include "support/started.hpp"

namespace gyre::testing {

using bench::Echo;
using bench::Text;
using grpc::StatusCode;

inline Text text(const std::string& content) {
  Text message;
  message.set_text(content);
  return message;
}

/// As it is in a DATA frame.
inline std::string framed(const std::string& bytes, char flag = 0) {
  return flag + h2::word(static_cast<std::uint32_t>(bytes.size())) + bytes;
}

inline std::string framed(const Text& message) {
  return framed(message.SerializeAsString());
}

inline h2::Fields call_head(const std::string& path, h2::Fields more = {}) {
  more.insert(more.end(), {{"content-type", "application/grpc"}, {"te", "trailers"}});
  return h2::head("POST", path, more);
}

class GrpcTest : public ServiceTest {
 protected:
  Echo::Client client(grpc::ClientOptions options = {}) const {
    options.url = options.url.empty() ? "http://" + address().to_string() : options.url;
    return Echo::Client(options);
  }

  /// Of the CallError that `action` throws, or else OK.
  static grpc::Status status_from(const std::function<void()>& action) {
    try {
      action();
    } catch (const grpc::CallError& error) {
      return error.status();
    }
    return {};
  }

  template <class T>
  grpc::Status status_of(Step<T> step) {
    return status_from([&] { run(std::move(step)); });
  }
};

}  // namespace gyre::testing
