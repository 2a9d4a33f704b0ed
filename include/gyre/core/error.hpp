// The one exception that Gyre throws. Its code says what kind of failure it is, which decides the
// status that a client sees; its message says what failed and what to do.
#pragma once

#include <cstdint>
#include <exception>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace gyre {

/// The numbers travel between workers, so each keeps its meaning for good.
enum class Code : std::uint8_t {
  ok = 0,

  // The client's mistake. It is shown the message.
  invalid_argument = 1,
  unauthenticated = 2,
  permission_denied = 3,
  not_found = 4,
  conflict = 5,
  too_large = 6,
  unsupported_format = 7,
  rate_limited = 8,
  unprocessable = 9,  ///< The input is well formed, but breaks a rule.

  // The service's trouble. The message is logged, and the client is shown only the code.
  internal = 32,
  unimplemented = 33,
  cancelled = 34,
  deadline_exceeded = 35,
  unavailable = 36,      ///< The work was not started: its host cannot be reached.
  overloaded = 37,       ///< The work was not started: a queue or a memory bound is full.
  outcome_unknown = 38,  ///< The work may or may not have been done.
};

/// The enumerator's own spelling, such as "not_found".
std::string_view name_of(Code code);
int http_status(Code code);
int grpc_status(Code code);

constexpr bool is_client_fault(Code code) {
  return code != Code::ok && code < Code::internal;
}

struct FieldFault {
  /// Its path.
  std::string field;
  std::string problem;
};

class [[gnu::visibility("default")]] Error : public std::exception {
 public:
  /// `field` is the path of the input at fault, such as "items[2].price", if there is one.
  Error(Code code, std::string message, std::string field = {},
        std::source_location place = std::source_location::current());
  /// An `unprocessable` whose message lists them all. Only that crosses to another worker.
  explicit Error(std::vector<FieldFault> faults);
  Error(const Error& other);
  Error(Error&& other) noexcept;
  Error& operator=(const Error& other);
  Error& operator=(Error&& other) noexcept;
  ~Error() override;

  Code code() const { return code_; }
  const std::string& message() const { return message_; }
  const std::string& field() const { return field_; }
  const std::vector<FieldFault>& faults() const { return faults_; }
  const char* what() const noexcept override;

  /// The lines of the user's code that it has come through, innermost first, each ending in a
  /// newline. `to_error` adds the latest. A client's fault has none.
  const std::string& stack() const { return stack_; }
  void extend_stack(std::string_view lines);

 private:
  Code code_;
  std::string message_;
  std::string field_;
  std::vector<FieldFault> faults_;
  std::string stack_;
};

/// Copies any exception into an Error, which holds nothing of the code that threw it.
/// What was not an Error becomes `Code::internal`.
Error to_error(const std::exception_ptr& exception);

/// The failure of a system call, as "<action>: <the text for error_number>".
Error system_failure(std::string_view action, int error_number);

}  // namespace gyre
