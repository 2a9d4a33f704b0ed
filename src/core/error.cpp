#include <fmt/core.h>

#include <system_error>
#include <utility>

#include <gyre/core/error.hpp>

#include "core/trail.hpp"

namespace gyre {
namespace {

struct Meaning {
  std::string_view name;
  int http;
  int grpc;
};

Meaning meaning_of(Code code) {
  switch (code) {
    case Code::ok:
      return {"ok", 200, 0};
    case Code::invalid_argument:
      return {"invalid_argument", 400, 3};
    case Code::unauthenticated:
      return {"unauthenticated", 401, 16};
    case Code::permission_denied:
      return {"permission_denied", 403, 7};
    case Code::not_found:
      return {"not_found", 404, 5};
    case Code::conflict:
      return {"conflict", 409, 10};
    case Code::too_large:
      return {"too_large", 413, 8};
    case Code::unsupported_format:
      return {"unsupported_format", 415, 3};
    case Code::rate_limited:
      return {"rate_limited", 429, 8};
    case Code::unprocessable:
      return {"unprocessable", 422, 3};
    case Code::unimplemented:
      return {"unimplemented", 501, 12};
    case Code::cancelled:
      return {"cancelled", 503, 1};
    case Code::deadline_exceeded:
      return {"deadline_exceeded", 504, 4};
    case Code::unavailable:
      return {"unavailable", 503, 14};
    case Code::overloaded:
      return {"overloaded", 503, 8};
    case Code::outcome_unknown:
      // Not 503 or UNAVAILABLE, which clients take as leave to retry.
      return {"outcome_unknown", 502, 2};
    case Code::internal:
      break;
  }
  return {"internal", 500, 13};
}

Error copy_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return {Code::internal, error.what()};
  } catch (...) {
    return {Code::internal, "an exception that is not a std::exception"};
  }
}

}  // namespace

std::string_view name_of(Code code) {
  return meaning_of(code).name;
}

int http_status(Code code) {
  return meaning_of(code).http;
}

int grpc_status(Code code) {
  return meaning_of(code).grpc;
}

// An Error is a failure whatever its maker says, so `ok` is not a code that it can have.
Error::Error(Code code, std::string message, std::string field, std::source_location place)
    : code_(code == Code::ok ? Code::internal : code),
      message_(std::move(message)),
      field_(std::move(field)) {
  if (!is_client_fault(code_) && !is_framework_file(place.file_name())) {
    extend_stack(describe(place));
  }
}

Error::Error(std::vector<FieldFault> faults)
    : code_(Code::unprocessable), faults_(std::move(faults)) {
  for (const auto& [field, problem] : faults_) {
    message_ += fmt::format("{}{}: {}", message_.empty() ? "" : "; ", field, problem);
  }
  field_ = faults_.empty() ? "" : faults_.front().field;
}

Error::Error(const Error& other) = default;
Error::Error(Error&& other) noexcept = default;
Error& Error::operator=(const Error& other) = default;
Error& Error::operator=(Error&& other) noexcept = default;
Error::~Error() = default;

const char* Error::what() const noexcept {
  return message_.c_str();
}

void Error::extend_stack(std::string_view lines) {
  stack_.append(lines).append(lines.empty() || lines.ends_with('\n') ? "" : "\n");
}

Error to_error(const std::exception_ptr& exception) {
  Error error = copy_of(exception);
  if (const Trail* trail = find_trail(exception);
      trail != nullptr && !is_client_fault(error.code())) {
    trail->add_to(error);
  }
  return error;
}

Error system_failure(std::string_view action, int error_number) {
  return {Code::internal,
          fmt::format("{}: {}", action, std::generic_category().message(error_number))};
}

}  // namespace gyre
