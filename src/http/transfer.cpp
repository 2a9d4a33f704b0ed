#include "http/transfer.hpp"

#include <fmt/core.h>

#include <gyre/core/context.hpp>

#include "http/header_lines.hpp"
#include "http/response_encoder.hpp"
#include "net/endpoint.hpp"

namespace gyre::http {
namespace {

constexpr Limits reply_limits{.max_headers{std::uint64_t{64} * 1024}};
constexpr std::size_t inflated_piece = std::size_t{64} * 1024;
/// Beyond `max_body`, how many bytes a streamed reply may inflate to for each one that is sent.
constexpr std::uint64_t most_inflation = 200;

// RFC 9110 9.2.1 and 9.2.2.
bool is_safe(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE";
}

bool can_be_repeated(const ClientRequest& request) {
  return !request.source &&
         (is_safe(request.method) || request.method == "PUT" || request.method == "DELETE");
}

}  // namespace

Step<> Transfer::begin(std::shared_ptr<Origin> origin, const Errand& errand, ClientHead& head) {
  const ClientRequest& request = errand.request;
  give_back();
  origin_ = std::move(origin);
  errand_ = &errand;
  label_.assign(request.method).append(" ").append(errand.location.origin);
  label_ += without_query(errand.location.target);
  is_safe_ = is_safe(request.method);
  is_streamed_ = errand.is_streamed;
  co_await lease_.emplace(origin_->pool).acquire();

  // A server may close an unused connection just as a request sets out (RFC 9112 9.3.1).
  for (bool may_be_stale = static_cast<bool>(lease_->connection);; may_be_stale = false) {
    if (!may_be_stale) {
      co_await connect();
    }
    stage_ = Stage::head;
    has_heard_ = false;
    can_be_reused_ = true;
    loss_.clear();
    decoder_.emplace(reply_limits, request.method == "HEAD");
    Buffer& output = socket().endpoint().output();
    write_request_head(output, errand);
    output.append(request.body);
    if (request.source) {
      co_await upload(request, head);
    }
    while (!take_head(head) && co_await await_input()) {
    }
    if (stage_ != Stage::head) {
      break;
    }
    if (!may_be_stale || has_heard_ || !can_be_repeated(request)) {
      fail(loss_.empty() ? "the server closed the connection without a reply" : loss_);
    }
  }
  errand_ = nullptr;
}

Step<> Transfer::connect() {
  lease_->connection = {};
  net::Socket opened = co_await net::connect(origin_->endpoint, origin_->options);
  lease_->fill(Erased(new net::Socket(std::move(opened))));
}

// It stops early if the connection is lost, or the server refuses the request (RFC 9112 9.5).
Step<> Transfer::upload(const ClientRequest& request, ClientHead& head) {
  net::Endpoint& endpoint = socket().endpoint();
  const Framing framing = request.source_size ? Framing::until_close : Framing::chunked;
  can_be_reused_ = false;
  std::uint64_t total = 0;
  for (bool is_last = false; !is_last;) {
    const std::string piece = co_await request.source();
    is_last = piece.empty();
    total += piece.size();
    if (request.source_size &&
        (is_last ? total < *request.source_size : total > *request.source_size)) {
      throw Error(Code::internal, fmt::format("{}: its source gave {} bytes, but source_size is {}",
                                              label_, total, *request.source_size));
    }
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
    if (!is_last && take_head(head) && (!head.is_success() || !lease_)) {
      co_return;
    }
  }
  can_be_reused_ = stage_ == Stage::head;
}

const ReplyPart* Transfer::decode(std::string_view& input) {
  const auto [used, part] = decoder_->decode(input);
  input.remove_prefix(used);
  if (part != nullptr && part->kind == ReplyPart::Kind::refusal) {
    fail(fmt::format("the reply is malformed: {}", part->refusal.detail));
  }
  return part;
}

bool Transfer::take_head(ClientHead& head) {
  if (stage_ != Stage::head) {
    return true;
  }
  net::Endpoint& endpoint = socket().endpoint();
  std::string_view input = endpoint.peek();
  has_heard_ |= !input.empty();
  const ReplyPart* part = decode(input);
  if (part != nullptr) {
    const Location& location = errand_->location;
    head.status = part->head.status;
    head.url_size_ = location.origin.size() + location.target.size();
    head.text_.reserve(head.url_size_ + part->head.fields.size());
    head.text_.assign(location.origin).append(location.target).append(part->head.fields);
    prepare_for_body(part->head, part->is_last);
  }
  endpoint.skip(endpoint.waiting() - input.size());
  if (part != nullptr && part->is_last && head.status != 101) {
    end_wire();
  }
  return part != nullptr;
}

void Transfer::prepare_for_body(const StatusHead& head, bool is_last) {
  if (head.status == 101 && errand_->upgrade.empty()) {
    fail("the server switched protocols without being asked to");
  }
  stage_ = Stage::body;
  can_be_reused_ &= head.keeps_alive;
  wire_size_ = plain_size_ = 0;
  packed_rest_ = {};
  inflater_.reset();
  expected_size_ = is_last ? 0 : std::min(head.content_length, options_.max_body.bytes);
  // Whoever chooses the codings gets the bytes as they were sent.
  if (!is_last && options_.compression &&
      !has_header(errand_->request.headers, "accept-encoding")) {
    choose_inflater(find_header(head.fields, "content-encoding").value_or(""));
  }
}

void Transfer::choose_inflater(std::string_view coding) {
  if (equals_ignoring_case(coding, "gzip") || equals_ignoring_case(coding, "x-gzip")) {
    inflater_ = net::Inflater::gzip();
  } else if (equals_ignoring_case(coding, "zstd")) {
    inflater_ = net::Inflater::zstd();
  } else if (!coding.empty() && !equals_ignoring_case(coding, "identity")) {
    fail("the reply has the unsupported Content-Encoding " + reflect::quote(coding));
  }
}

std::size_t Transfer::take_wire(std::string& out) {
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

void Transfer::skip_body() {
  if (stage_ == Stage::body) {
    packed_.clear();
    take_wire(packed_);
  }
}

void Transfer::inflate(std::string& out) {
  const std::size_t before = out.size();
  while (true) {
    if (!inflater_->inflate(packed_rest_, out, inflated_piece)) {
      fail("the reply's compressed body is damaged");
    }
    if (out.size() > before) {
      return;
    }
    if (stage_ == Stage::inflating) {
      if (!inflater_->is_at_boundary()) {
        fail("the reply's compressed body is cut short");
      }
      stage_ = Stage::ended;
      return;
    }
    packed_.clear();
    wire_size_ += take_wire(packed_);
    packed_rest_ = packed_;
    if (packed_.empty() && stage_ == Stage::body) {
      return;
    }
  }
}

bool Transfer::take_body(std::string& out) {
  if (has_ended()) {
    return true;
  }
  const std::size_t before = out.size();
  if (inflater_) {
    inflate(out);
  } else {
    wire_size_ += take_wire(out);
  }
  plain_size_ += out.size() - before;
  const std::uint64_t most = options_.max_body.bytes;
  if (!is_streamed_ && std::max(plain_size_, wire_size_) > most) {
    fail(fmt::format("the reply is longer than max_body, {} bytes", most));
  }
  if (plain_size_ > most && (plain_size_ - most) / most_inflation > wire_size_) {
    fail(fmt::format("the reply inflates more than {} times, beyond max_body", most_inflation));
  }
  return has_ended();
}

Step<> Transfer::read_some(std::string& out) {
  const std::size_t before = out.size();
  while (!take_body(out) && out.size() == before) {
    if (co_await await_input()) {
      continue;
    }
    if (!decoder_->reads_until_close() || !loss_.empty()) {
      fail("the reply is cut short: " +
           (loss_.empty() ? "the server closed the connection" : loss_));
    }
    if (socket().endpoint().may_be_truncated()) {
      fail("the reply may be cut short: TLS ended without close_notify");
    }
    end_wire();
  }
}

// Gives false if the connection has ended instead.
Step<bool> Transfer::await_input() {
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

void Transfer::note_loss(const Error& error) {
  if (Context::current().is_cancelled()) {
    throw error;
  }
  if (error.code() == Code::deadline_exceeded) {
    throw Error(error.code(),
                fmt::format("{}: the server was silent for {}", label_, to_text(options_.timeout)));
  }
  loss_ = error.message();
}

void Transfer::end_wire() {
  stage_ = inflater_ ? Stage::inflating : Stage::ended;
  // Output that is still unsent is a body that the server has answered without reading.
  if (can_be_reused_ && socket().is_reusable() && socket().endpoint().connection().unsent() == 0) {
    lease_->keep();
  }
  lease_.reset();
}

// A reset, so that the server cannot take part of a request for the whole, or go on sending.
void Transfer::give_back() {
  if (lease_ && lease_->connection) {
    socket().reset();
  }
  lease_.reset();
}

net::Socket Transfer::take_socket() {
  net::Socket taken = std::move(socket());
  stage_ = Stage::ended;
  lease_.reset();
  return taken;
}

void Transfer::fail(std::string_view problem) const {
  throw Error(is_safe_ ? Code::unavailable : Code::outcome_unknown,
              fmt::format("{}: {}", label_, problem));
}

}  // namespace gyre::http
