#include "http/socket_transfer.hpp"

#include <fmt/core.h>

#include <gyre/core/context.hpp>

#include "http/response_encoder.hpp"
#include "net/endpoint.hpp"

namespace gyre::http {
namespace {

constexpr Limits reply_limits{.max_headers{std::uint64_t{64} * 1024}};

}  // namespace

// A reset, so that the server cannot take part of a request for the whole, or go on sending.
SocketTransfer::~SocketTransfer() {
  if (lease_ && lease_->connection) {
    socket().reset();
  }
}

Step<> SocketTransfer::begin(const Errand& errand, ClientHead& head) {
  const ClientRequest& request = errand.request;
  co_await lease_.emplace(origin_->pool).acquire();
  if (!lease_->connection && origin_->http2) {
    if (auto spare = origin_->http2->take_http1_socket(); spare && spare->is_reusable()) {
      lease_->fill(Erased(new net::Socket(std::move(*spare))));
    }
  }
  // A server may close an unused connection just as a request sets out (RFC 9112 9.3.1).
  for (bool may_be_stale = static_cast<bool>(lease_->connection);; may_be_stale = false) {
    if (!may_be_stale) {
      co_await connect();
    }
    verdict_ = net::Verdict::failed;
    can_be_reused_ = true;
    loss_.clear();
    decoder_.emplace(reply_limits, request.method == "HEAD");
    Buffer& output = socket().endpoint().output();
    write_request_head(output, errand);
    output.append(request.body);
    if (request.source) {
      co_await upload(errand, head);
    }
    for (bool has_more = true; has_more && !take_head(errand, head);) {
      has_more = co_await gyre::detail::at_once(await_input());
    }
    if (stage_ != Stage::head) {
      break;
    }
    if (!may_be_stale || has_heard_ || !can_be_repeated(request)) {
      lose(loss_.empty() ? "the server closed the connection without a reply" : loss_);
    }
  }
}

Step<> SocketTransfer::connect() {
  lease_->connection = {};
  net::Socket opened = co_await net::connect(origin_->endpoint, origin_->options);
  lease_->fill(Erased(new net::Socket(std::move(opened))));
}

// It stops early if the connection is lost, or the server refuses the request (RFC 9112 9.5).
Step<> SocketTransfer::upload(const Errand& errand, ClientHead& head) {
  const ClientRequest& request = errand.request;
  net::Endpoint& endpoint = socket().endpoint();
  const Framing framing = request.source_size ? Framing::until_close : Framing::chunked;
  can_be_reused_ = false;
  for (bool is_last = false; !is_last;) {
    verdict_ = net::Verdict::answered;
    const std::string piece = co_await request.source();
    is_last = piece.empty();
    count_piece(request, piece.size());
    verdict_ = net::Verdict::failed;
    try {
      ResponseEncoder::write_piece(endpoint.output(), framing, piece);
      if (is_last) {
        ResponseEncoder::write_stream_end(endpoint.output(), framing);
      }
      co_await endpoint.drained();
    } catch (const Error& error) {
      note_loss(error);
      co_return;
    }
    // A reply that is whole has ended the lease, and `endpoint` with it.
    if (!is_last && take_head(errand, head) && (!head.is_success() || !lease_)) {
      co_return;
    }
  }
  can_be_reused_ = stage_ == Stage::head;
}

const ReplyPart* SocketTransfer::decode(std::string_view& input) {
  const auto [used, part] = decoder_->decode(input);
  input.remove_prefix(used);
  if (part != nullptr && part->kind == ReplyPart::Kind::refusal) {
    lose(fmt::format("the reply is malformed: {}", part->refusal.detail));
  }
  return part;
}

bool SocketTransfer::take_head(const Errand& errand, ClientHead& head) {
  if (stage_ != Stage::head) {
    return true;
  }
  net::Endpoint& endpoint = socket().endpoint();
  std::string_view input = endpoint.peek();
  has_heard_ |= !input.empty();
  const ReplyPart* part = decode(input);
  if (part != nullptr) {
    head.status = part->head.status;
    if (head.status == 101 && errand.upgrade.empty()) {
      fail("the server switched protocols without being asked to");
    }
    can_be_reused_ &= part->head.keeps_alive;
    expected_size_ =
        part->is_last ? 0 : std::min(part->head.content_length, options_.max_body.bytes);
    accept_head(errand, head, part->head.fields, part->is_last);
  }
  endpoint.skip(endpoint.waiting() - input.size());
  if (part != nullptr && part->is_last && head.status != 101) {
    end_wire();
  }
  return part != nullptr;
}

std::size_t SocketTransfer::take_wire(std::string& out) {
  net::Endpoint& endpoint = socket().endpoint();
  std::string_view input = endpoint.peek();
  const std::size_t before = out.size();
  const ReplyPart* part = nullptr;
  do {
    part = decode(input);
    out += part != nullptr ? part->body : std::string_view();
  } while (part != nullptr && !part->is_last);
  endpoint.skip(endpoint.waiting() - input.size());
  if (part != nullptr) {
    end_wire();
  }
  return out.size() - before;
}

Step<> SocketTransfer::await_body() {
  if (co_await gyre::detail::at_once(await_input())) {
    co_return;
  }
  if (!decoder_->reads_until_close() || !loss_.empty()) {
    lose("the reply is cut short: " + (loss_.empty() ? "the server closed the connection" : loss_));
  }
  if (socket().endpoint().may_be_truncated()) {
    lose("the reply may be cut short: TLS ended without close_notify");
  }
  end_wire();
}

// Gives false if the connection has ended instead.
Step<bool> SocketTransfer::await_input() {
  net::Endpoint& endpoint = socket().endpoint();
  const std::size_t before = endpoint.waiting();
  // The clock runs only now, since a reader that takes its time is no fault of the server's.
  const auto stop_clock = [](net::Endpoint* timed) { timed->set_idle_timeout(forever); };
  const std::unique_ptr<net::Endpoint, decltype(stop_clock)> timing(&endpoint);
  endpoint.set_idle_timeout(options_.timeout);
  try {
    co_await endpoint.fill(before + 1);
  } catch (const Error& error) {
    note_loss(error);
  }
  co_return endpoint.waiting() > before;
}

void SocketTransfer::note_loss(const Error& error) {
  if (Context::current().is_cancelled()) {
    throw error;
  }
  if (error.code() == Code::deadline_exceeded) {
    give_up_waiting();
  }
  loss_ = error.message();
}

void SocketTransfer::end_wire() {
  end_body();
  // Output that is still unsent is a body that the server has answered without reading.
  if (can_be_reused_ && socket().is_reusable() && socket().endpoint().connection().unsent() == 0) {
    lease_->keep();
  }
  lease_.reset();
}

net::Socket SocketTransfer::take_socket() {
  net::Socket taken = std::move(socket());
  stage_ = Stage::ended;
  lease_.reset();
  return taken;
}

}  // namespace gyre::http
