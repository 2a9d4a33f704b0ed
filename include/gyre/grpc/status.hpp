// How a gRPC call ends.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gyre/core/error.hpp>

namespace gyre::grpc {

enum class StatusCode {
  ok,
  cancelled,
  unknown,
  invalid_argument,
  deadline_exceeded,
  not_found,
  already_exists,
  permission_denied,
  resource_exhausted,
  failed_precondition,
  aborted,
  out_of_range,
  unimplemented,
  internal,
  unavailable,
  data_loss,
  unauthenticated,
};

/// The enumerator's own spelling.
std::string_view name_of(StatusCode code);

struct Status {
  struct Detail {
    /// The message's full name, such as "google.rpc.RetryInfo".
    std::string type;
    std::string bytes;
  };

  StatusCode code = StatusCode::ok;
  std::string message = {};
  std::vector<Detail> details = {};

  /// A copy with one more detail.
  template <class Message>
  Status with(const Message& detail) const {
    Status copy = *this;
    copy.details.push_back({detail.GetTypeName(), detail.SerializeAsString()});
    return copy;
  }

  /// The first detail of that type.
  template <class Message>
  std::optional<Message> detail() const {
    Message found;
    for (const auto& [type, bytes] : details) {
      if (type == found.GetTypeName() && found.ParseFromString(bytes)) {
        return found;
      }
    }
    return std::nullopt;
  }
};

/// Thrown by a Cmd or a guard: the client gets exactly this status.
class [[gnu::visibility("default")]] Failure : public Error {
 public:
  explicit Failure(Status status);
  Failure(StatusCode code, std::string message);

  const Status& status() const { return status_; }

 private:
  Status status_;
};

/// Thrown by a client. Another server's verdict is not one on this service's own client, so its
/// `code()` is only `deadline_exceeded`, `unavailable`, `outcome_unknown` or `internal`.
class [[gnu::visibility("default")]] CallError : public Error {
 public:
  CallError(Code code, std::string_view method, Status status);

  const Status& status() const { return status_; }

 private:
  Status status_;
};

}  // namespace gyre::grpc
