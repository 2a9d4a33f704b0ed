#include "grpc/server_call.hpp"

#include "grpc/fields.hpp"
#include "grpc/server.hpp"
#include "http/fields.hpp"
#include "http/header_lines.hpp"

namespace gyre::grpc {
namespace {

// For what HTTP refuses by itself, and for a guard that answers with an http::Response.
StatusCode code_for(int http_status) {
  switch (http_status) {
    case 400:
    case 422:
      return StatusCode::invalid_argument;
    case 401:
      return StatusCode::unauthenticated;
    case 403:
      return StatusCode::permission_denied;
    case 404:
      return StatusCode::not_found;
    case 408:
    case 504:
      return StatusCode::deadline_exceeded;
    case 413:
    case 414:
    case 429:
    case 431:
      return StatusCode::resource_exhausted;
    case 503:
      return StatusCode::unavailable;
    default:
      return StatusCode::unknown;
  }
}

bool lists_gzip(std::string_view codings) {
  while (!codings.empty()) {
    if (http::trim(http::take_until(codings, ',')) == "gzip") {
      return true;
    }
  }
  return false;
}

}  // namespace

std::span<const Cmd* const> ServerCall::choose_route() {
  route_ = head_->method == "POST" ? own_server_.find(head_->path) : nullptr;
  const std::string_view format = http::media_type(stream_->content_type());
  if (route_ == nullptr) {
    finish({StatusCode::unimplemented, "this service has no such method"});
  } else if (format != grpc_type && format != "application/grpc+proto") {
    finish({StatusCode::unimplemented, "this service takes only protobuf messages"});
  } else if (server_.should_shed()) {
    answer_unrun();
  } else {
    begin_run();
    read_head();
  }
  return has_answered() ? std::span<const Cmd* const>() : route_->cmd.guards;
}

// A stream may be quiet for as long as both ends like, so it has no deadline unless one is set.
void ServerCall::read_head() {
  const Cmd& cmd = route_->cmd;
  const bool is_unary = (cmd.needs & (needs_body_stream | needs_reply_stream)) == 0;
  Duration allowed = cmd.options.timeout.value_or(is_unary ? limits().request_timeout : forever);
  std::string_view encoding;
  for (std::string_view lines = head_->fields; !lines.empty();) {
    const auto [name, value] = http::take_header(lines);
    if (name == "grpc-timeout") {
      const std::optional<Duration> asked = parse_timeout(value);
      if (!asked) {
        finish({StatusCode::internal, "grpc-timeout is malformed"});
        return;
      }
      allowed = std::min(allowed, *asked);
    } else if (name == "grpc-encoding") {
      encoding = value;
    } else if (name == "grpc-accept-encoding") {
      accepts_gzip_ |= lists_gzip(value);
    }
  }
  deadline_ = later(loop().now(), allowed);
  reader_ = {cmd.options.max_body.value_or(own_server_.limits.max_message.bytes), encoding};
}

void ServerCall::renew_deadline() {
  set_deadline(deadline_);
}

bool ServerCall::is_input_ready() {
  try {
    if (loop().now() >= deadline_) {
      throw Failure(StatusCode::deadline_exceeded, "the deadline passed before the Cmd began");
    }
    if (route_->streams_body ||
        reader_.has_only_message(stream_->input(), stream_->has_input_ended())) {
      return true;
    }
    look_again(reader_.is_inflating() ? loop().now() : deadline_);
    return false;
  } catch (const Failure& failure) {
    finish(failure.status());
    return false;
  }
}

Step<bool> ServerCall::read_next(detail::Incoming request, bool ends_on_stop) {
  while (!reader_.has_message(stream_->input(), stream_->has_input_ended())) {
    if (reader_.is_inflating()) {
      co_await yield();
      continue;
    }
    if (stream_->has_input_ended() || (ends_on_stop && is_stopping())) {
      co_return false;
    }
    stream_->grant();
    WaitQueue::Place place(waiters_);
    co_await place;
  }
  read_request(request);
  co_return true;
}

// With trailers, it is the whole answer.
void ServerCall::send_head(std::string_view trailer_lines) {
  has_sent_head_ = true;
  http::Fields fields;
  fields.add_constant(":status", "200");
  fields.add_constant("content-type", grpc_type);
  fields.add_constant("grpc-accept-encoding", "identity,gzip");
  // A stream may take to compressing later on.
  has_announced_gzip_ = trailer_lines.empty() && accepts_gzip_ &&
                        (compresses_ || (route_->cmd.needs & needs_reply_stream) != 0);
  if (has_announced_gzip_) {
    fields.add_constant("grpc-encoding", "gzip");
  }
  if (extras_) {
    extras_->status = 200;
    fields.add_given(extras_->headers);
  }
  fields.add_given(trailer_lines);
  stream_->respond(fields, trailer_lines.empty());
}

void ServerCall::write(detail::Outgoing reply) {
  if (!has_sent_head_) {
    send_head();
  }
  write_message(reply, compresses_ && has_announced_gzip_, stream_->output());
  if (extras_) {
    extras_->reply_size += reply.size;
  }
}

Step<> ServerCall::until_drained() {
  while (is_congested()) {
    WaitQueue::Place place(waiters_);
    co_await place;
  }
  // Compressing costs far more than the loop expects of a Step that does not wait.
  if (compresses_) {
    co_await yield();
  }
}

Step<> ServerCall::until_stopping() {
  while (!is_stopping()) {
    WaitQueue::Place place(waiters_);
    co_await place;
  }
}

void ServerCall::reply_done() {
  finish({});
}

void ServerCall::finish(const Status& status) {
  write_status(status, trailers_);
  run_.span().set("rpc.grpc.status_code", std::to_underlying(status.code));
  if (extras_) {
    extras_->grpc_status = std::to_underlying(status.code);
  }
  if (has_sent_head_) {
    stream_->end_output(std::move(trailers_));
  } else {
    send_head(trailers_.view());
  }
}

Status ServerCall::status_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Failure& failure) {
    run_.count_failure(name_of(failure.status().code), false);
    return failure.status();
  } catch (...) {
    const Error error = to_error(std::current_exception());
    const http::Problem problem = report(error);
    return {static_cast<StatusCode>(grpc_status(error.code())),
            std::string(problem.detail.empty() ? problem.code : problem.detail)};
  }
}

bool ServerCall::answer_failure(const std::exception_ptr& exception) {
  finish(status_of(exception));
  return true;
}

void ServerCall::send_problem(const http::Problem& problem,
                              std::span<const http::Header> /*headers*/) {
  finish({code_for(problem.status),
          std::string(problem.detail.empty() ? problem.code : problem.detail)});
}

void ServerCall::write_whole(const http::ReplyHead& head, std::string_view /*body*/) {
  extras().headers = std::vector(head.headers.begin(), head.headers.end());
  finish({code_for(head.status), std::string(http::reason_phrase(head.status))});
}

}  // namespace gyre::grpc
