#include <fmt/core.h>

#include <utility>

#include <gyre/grpc/status.hpp>

namespace gyre::grpc {
namespace {

struct Meaning {
  std::string_view name;
  /// What it counts as where only a Code can be told, such as from a Session or over HTTP.
  Code code;
};

constexpr Meaning meanings[] = {
    {"ok", Code::internal},
    {"cancelled", Code::cancelled},
    {"unknown", Code::outcome_unknown},
    {"invalid_argument", Code::invalid_argument},
    {"deadline_exceeded", Code::deadline_exceeded},
    {"not_found", Code::not_found},
    {"already_exists", Code::conflict},
    {"permission_denied", Code::permission_denied},
    {"resource_exhausted", Code::rate_limited},
    {"failed_precondition", Code::invalid_argument},
    {"aborted", Code::conflict},
    {"out_of_range", Code::invalid_argument},
    {"unimplemented", Code::unimplemented},
    {"internal", Code::internal},
    {"unavailable", Code::unavailable},
    {"data_loss", Code::internal},
    {"unauthenticated", Code::unauthenticated},
};

// A failure is one whatever its maker says.
StatusCode failing(StatusCode code) {
  return code > StatusCode::ok && code <= StatusCode::unauthenticated ? code : StatusCode::unknown;
}

const Meaning& meaning_of(StatusCode code) {
  return meanings[std::to_underlying(code == StatusCode::ok ? code : failing(code))];
}

}  // namespace

std::string_view name_of(StatusCode code) {
  return meaning_of(code).name;
}

Failure::Failure(Status status)
    : Error(meaning_of(status.code).code, status.message), status_(std::move(status)) {
  status_.code = failing(status_.code);
}

Failure::Failure(StatusCode code, std::string message)
    : Failure(Status{code, std::move(message)}) {}

CallError::CallError(Code code, std::string_view method, Status status)
    : Error(code, fmt::format("{}: {}{}{}", method, name_of(status.code),
                              status.message.empty() ? "" : ": ", status.message)),
      status_(std::move(status)) {}

}  // namespace gyre::grpc
