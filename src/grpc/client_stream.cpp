#include "grpc/client_stream.hpp"

#include <fmt/core.h>
#include <nghttp2/nghttp2.h>

#include "grpc/fields.hpp"
#include "http/header_lines.hpp"

namespace gyre::grpc {
namespace {

// gRPC's document http-grpc-status-mapping.
StatusCode code_for_http(int status) {
  switch (status) {
    case 400:
      return StatusCode::internal;
    case 401:
      return StatusCode::unauthenticated;
    case 403:
      return StatusCode::permission_denied;
    case 404:
      return StatusCode::unimplemented;
    case 429:
    case 502:
    case 503:
    case 504:
      return StatusCode::unavailable;
    default:
      return StatusCode::unknown;
  }
}

// PROTOCOL-HTTP2, Errors.
StatusCode code_for_reset(std::uint32_t code) {
  switch (code) {
    case NGHTTP2_REFUSED_STREAM:
      return StatusCode::unavailable;
    case NGHTTP2_CANCEL:
      return StatusCode::cancelled;
    case NGHTTP2_ENHANCE_YOUR_CALM:
      return StatusCode::resource_exhausted;
    case NGHTTP2_INADEQUATE_SECURITY:
      return StatusCode::permission_denied;
    default:
      return StatusCode::internal;
  }
}

}  // namespace

ClientStream::ClientStream(std::shared_ptr<net::Backend> backend, http::Http2Stream::Handle stream,
                           std::uint64_t max_message, WaitQueue& waiters)
    : backend_(std::move(backend)),
      stream_(std::move(stream)),
      max_message_(max_message),
      waiters_(&waiters) {
  stream_->observe(*this);
}

void ClientStream::fail(Status status) {
  if (!std::exchange(has_failed_here_, true)) {
    status_ = std::move(status);
    stream_->cancel();
    waiters_->wake_all();
  }
}

// A proxy's page of error must not be read as messages.
bool ClientStream::has_grpc_head() {
  if (!reader_ && !has_failed_here_ && stream_->has_head()) {
    const std::string_view fields = stream_->fields();
    if (stream_->status() == 200 && is_grpc_type(stream_->content_type())) {
      reader_.emplace(max_message_, http::find_header(fields, "grpc-encoding").value_or(""));
    } else if (std::optional<Status> given = read_status(fields);
               given && given->code != StatusCode::ok) {
      fail(std::move(*given));
    } else {
      fail({code_for_http(stream_->status()),
            fmt::format("the answer is not gRPC's: it has the HTTP status {} and the type {}",
                        stream_->status(), reflect::quote(stream_->content_type()))});
    }
  }
  return reader_ && !has_failed_here_;
}

bool ClientStream::has_message() {
  try {
    // A failure that the server names says more than the message that it cut short.
    const bool has_ended_well = status() != nullptr && status_->code == StatusCode::ok;
    if (has_grpc_head() && reader_->has_message(stream_->input(), has_ended_well)) {
      return true;
    }
    stream_->grant();
  } catch (const Failure& failure) {
    fail(failure.status());
  }
  return false;
}

bool ClientStream::has_only_message() {
  try {
    const bool has_ended_well = status() != nullptr && status_->code == StatusCode::ok;
    if (has_grpc_head() && (has_ended_well || !status_) &&
        reader_->has_only_message(stream_->input(), has_ended_well)) {
      return true;
    }
    stream_->grant();
  } catch (const Failure& failure) {
    fail(failure.status());
  }
  return false;
}

bool ClientStream::take(detail::Incoming reply) {
  try {
    reader_->take(stream_->input(), reply);
    return true;
  } catch (const Failure& failure) {
    // Only a server is asked for what it may not implement.
    const StatusCode code = failure.status().code;
    fail({code == StatusCode::unimplemented ? StatusCode::internal : code, failure.message()});
    return false;
  }
}

const Status* ClientStream::status() {
  if (has_grpc_head() && !status_ && stream_->has_input_ended()) {
    const std::string_view trailers = stream_->trailers();
    status_ = read_status(trailers.empty() ? stream_->fields() : trailers);
    if (!status_) {
      status_ = {StatusCode::unknown, stream_->is_head_too_large()
                                          ? "the server's metadata is too large"
                                          : "the server ended the call without a status"};
    }
  } else if (!status_ && stream_->is_closed()) {
    const std::optional<std::uint32_t> code = stream_->reset_code();
    status_ = {code ? code_for_reset(*code) : StatusCode::unavailable, stream_->loss()};
  }
  return status_ ? &*status_ : nullptr;
}

void ClientStream::judge(net::Backends& backends, TimePoint now) {
  const Status* ending = status();
  const bool has_failed = ending != nullptr && ending->code == StatusCode::unavailable;
  if ((has_failed || stream_->has_head()) && !std::exchange(is_judged_, true)) {
    backends.judge(*backend_, epoch_, has_failed ? net::Verdict::failed : net::Verdict::answered,
                   has_failed ? ending->message : "", now);
  }
}

// An answer with no messages has only one set of fields, which counts as its trailers.
Received ClientStream::received() const {
  Received received{read_metadata(stream_->fields()), read_metadata(stream_->trailers()),
                    reader_ && reader_->was_compressed()};
  if (stream_->trailers().empty() && stream_->has_input_ended()) {
    std::swap(received.metadata, received.trailers);
  }
  return received;
}

}  // namespace gyre::grpc
