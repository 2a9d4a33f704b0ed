// The part of an HttpExchange that sends replies, whole or in pieces, in any version of HTTP.

#include <fmt/core.h>

#include "http/http_exchange.hpp"
#include "http/server.hpp"

namespace gyre::http {

[[gnu::noinline]] void HttpExchange::send_with_extras(ReplyHead head, std::string_view body) {
  if (extras_->has_replied()) {
    throw Error(Code::internal,
                fmt::format("a Cmd that {} has to return gyre::Step<>",
                            extras_->is_streaming ? "streams its reply" : "sends a file"));
  }
  head = extras_->begin_reply(head, body.size());
  if (!extras_->packer) {
    write_counted(head, body);
  } else if (body.size() <= ReplyPacker::most_on_loop) {
    write_counted(head, extras_->packer->pack_whole(body));
  } else {
    extras_->postponed = {head.status, std::string(head.content_type), {}, std::string(body)};
  }
}

void HttpExchange::write_counted(const ReplyHead& head, std::string_view body) {
  extras_->reply_size = is_to_head() ? 0 : body.size();
  write_whole(head, body);
}

Step<> HttpExchange::send_postponed() {
  Response reply = *std::exchange(extras_->postponed, std::nullopt);
  const std::string packed = co_await extras_->packer->pack_off_loop(std::move(reply.body));
  write_counted({reply.status, reply.content_type, extras_->headers}, packed);
}

void HttpExchange::reply_done() {
  if (!extras_ || !extras_->has_replied()) {
    const bool is_empty_stream = (route_->cmd.needs & needs_reply_stream) != 0;
    send({.status = is_empty_stream ? 200 : 204}, {});
  } else if (extras_->is_streaming && extras_->has_body) {
    if (extras_->packer) {
      send_piece(extras_->packer->finish());
    }
    write_stream_end();
  }
}

void HttpExchange::begin_streaming(const ReplyHead& head, std::optional<std::uint64_t> size) {
  if (extras().has_replied()) {
    throw Error(Code::internal, "ReplyStream::start comes once, before the first write");
  }
  if (size) {
    extras_->packer.reset();
  }
  extras_->is_streaming = true;
  extras_->has_body =
      write_stream_head(extras_->begin_reply(head, size.value_or(Extras::unknown_size)), size);
}

void HttpExchange::start_stream(const ReplyHead& head, std::string_view first_piece) {
  begin_streaming(head, std::nullopt);
  send_piece(extras_->packer ? extras_->packer->pack_piece(first_piece) : first_piece);
}

void HttpExchange::send_piece(std::string_view bytes) {
  if (extras_->has_body) {
    extras_->reply_size += bytes.size();
    write_piece(bytes);
  }
}

Step<> HttpExchange::write_stream(std::string_view bytes) {
  if (!extras().is_streaming) {
    start_stream({.content_type = text_type}, {});
  }
  if (extras_->has_body) {
    send_piece(extras_->packer ? extras_->packer->pack_piece(bytes) : bytes);
  } else {
    cancel(Code::cancelled);
  }
  return wait_until_drained();
}

Step<> HttpExchange::wait_until_drained() {
  while (is_congested()) {
    co_await gyre::detail::at_once(wait_for_client());
  }
  renew_deadline();
  // Compressing costs far more than the loop expects of a Step that does not wait.
  if (extras_->packer) {
    co_await yield();
  }
}

// While the client is behind, it is the connection that times it, by its progress.
Step<> HttpExchange::wait_for_client() {
  set_deadline(never);
  WaitQueue::Place place(waiters_);
  try {
    co_await place;
  } catch (const Error&) {
    renew_deadline();
    throw;
  }
  renew_deadline();
}

void HttpExchange::answer_unrun() {
  if (route_ != nullptr) {
    const Header retry{"Retry-After", "1"};
    send_problem({.status = 503, .code = name_of(Code::overloaded)}, {&retry, 1});
  } else if (head_->path == "*") {
    send({.status = 204}, {});
  } else if (const Header allow{"Allow", server_.router().methods_for(head_->path)};
             allow.value.empty()) {
    send_problem({.status = 404, .detail = "no route has this path"});
  } else if (head_->method == "OPTIONS") {
    send({.status = 204, .headers = {&allow, 1}}, {});
  } else {
    send_problem({.status = 405, .detail = "this path takes " + allow.value}, {&allow, 1});
  }
}

bool HttpExchange::answer_failure(const std::exception_ptr& exception) {
  const Error error = to_error(exception);
  if (!extras_ || !extras_->has_replied()) {
    Problem problem = report(error);
    // No Code stands for a 408.
    if (extras_ && extras_->body_failure_status != 0 && error.message() == extras_->body_failure) {
      problem = {.status = extras_->body_failure_status, .detail = error.message()};
    }
    send_problem(problem);
    return true;
  }
  // This is how a Cmd is stopped whose reply can have no body.
  if (extras_->is_streaming && !extras_->has_body && error.code() == Code::cancelled) {
    return true;
  }
  report(error);
  return false;
}

void HttpExchange::report_unheard(const std::exception_ptr& exception) {
  if (const Error error = to_error(exception); error.code() == Code::internal) {
    report(error);
  }
}

}  // namespace gyre::http
