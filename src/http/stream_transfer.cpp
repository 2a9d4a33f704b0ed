#include "http/stream_transfer.hpp"

#include <gyre/core/loop.hpp>

#include "http/fields.hpp"

namespace gyre::http {

Step<> StreamTransfer::begin(const Errand& errand, ClientHead& head) {
  constexpr int most_refusals = 3;
  const ClientRequest& request = errand.request;
  for (int refusals = 0; !stream_ || !stream_->has_head(); ++refusals) {
    if (!origin_->http2->is_ready()) {
      co_await origin_->http2->prepare();
    }
    if (!origin_->http2->is_ready()) {
      lose("the server has stopped speaking HTTP/2");
    }
    open(errand);
    if (request.source) {
      co_await upload(request);
    }
    verdict_ = net::Verdict::failed;
    while (!stream_->has_head() && !stream_->is_closed()) {
      co_await gyre::detail::at_once(await_news());
    }
    if (stream_->was_refused() && !request.source) {
      verdict_ = net::Verdict::unsent;
    }
    // A server may close an unused connection just as a request sets out.
    const bool may_be_stale =
        refusals == 0 && stream_->id() > 1 && !stream_->reset_code() && can_be_repeated(request);
    const bool goes_again = verdict_ == net::Verdict::unsent || may_be_stale;
    if (!stream_->has_head() && (!goes_again || refusals == most_refusals)) {
      lose(stream_->loss());
    }
  }
  if (stream_->is_head_too_large()) {
    fail("the reply's headers are too long, or too many");
  }
  head.status = stream_->status();
  const bool is_last = stream_->has_input_ended() && stream_->input().empty();
  accept_head(errand, head, stream_->fields(), is_last);
  if (is_last) {
    end_body();
  }
}

void StreamTransfer::open(const Errand& errand) {
  const ClientRequest& request = errand.request;
  const std::optional<std::uint64_t> size = announced_size(request);
  const std::string length = std::to_string(size.value_or(0));
  std::string_view authority = errand.location.host();
  for_each_header(errand, [&](std::string_view name, std::string_view value) {
    authority = equals_ignoring_case(name, "host") ? trim(value) : authority;
  });
  Fields fields;
  fields.add(":method", request.method);
  fields.add_constant(":scheme", errand.location.is_tls() ? "https" : "http");
  fields.add(":authority", authority);
  fields.add(":path", errand.location.target);
  for_each_header(errand, [&](auto name, auto value) { fields.add_given(name, value); });
  if (size) {
    fields.add("content-length", length);
  }
  stream_ = origin_->http2->open(fields, request.source || !request.body.empty());
  stream_->observe(*this);
  if (!request.body.empty()) {
    stream_->output().append(request.body);
    stream_->end_output();
  }
}

// It stops early if the stream is lost, or the server refuses the request.
Step<> StreamTransfer::upload(const ClientRequest& request) {
  const auto is_wanted = [this] {
    return !stream_->is_closed() && !stream_->has_input_ended() &&
           (!stream_->has_head() || stream_->status() < 300);
  };
  while (is_wanted() && !stream_->has_output_ended()) {
    verdict_ = net::Verdict::answered;
    const std::string piece = co_await request.source();
    count_piece(request, piece.size());
    verdict_ = net::Verdict::failed;
    stream_->output().append(piece);
    if (piece.empty()) {
      stream_->end_output();
    }
    while (is_wanted() && stream_->is_congested()) {
      co_await gyre::detail::at_once(await_news());
    }
  }
}

std::size_t StreamTransfer::take_wire(std::string& out) {
  const Buffer piece = std::move(stream_->input());
  out += piece.view();
  stream_->grant();
  if (stream_->has_input_ended()) {
    end_body();
  }
  return piece.size();
}

Step<> StreamTransfer::await_body() {
  if (stream_->is_closed()) {
    lose("the reply is cut short: " + stream_->loss());
  }
  return await_news();
}

// A server that is still taking the request's body is not silent.
Step<> StreamTransfer::await_news() {
  const std::size_t unsent = stream_->unsent();
  has_news_ = false;
  MemberTimer<WaitQueue, &WaitQueue::wake_all> timer(waiters_);
  Context::current().loop().set_timer(timer, options_.timeout);
  WaitQueue::Place place(waiters_);
  co_await place;
  if (!has_news_ && stream_->unsent() == unsent) {
    give_up_waiting();
  }
}

}  // namespace gyre::http
