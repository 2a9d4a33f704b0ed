#include "http/http2_pool.hpp"

#include <fmt/core.h>

#include <gyre/core/combine.hpp>

#include "http/multiplexer.hpp"
#include "net/endpoint.hpp"

namespace gyre::http {
namespace {

constexpr std::size_t most_links = 16;
// Beyond the server's limit, they wait inside nghttp2.
constexpr std::size_t most_waiting_per_link = 1000;
constexpr std::size_t most_header_bytes = std::size_t{64} * 1024;
constexpr Duration idle_timeout = std::chrono::seconds(60);

}  // namespace

class Http2Pool::Link final : public Multiplexer, public gyre::Link<Link> {
 public:
  Link(Http2Pool& pool, net::Connection& connection)
      : Multiplexer(connection, {.max_headers = most_header_bytes,
                                 .idle_timeout = idle_timeout,
                                 .ping_after = pool.options_.ping_after,
                                 .ping_timeout = pool.options_.ping_timeout}),
        pool_(&pool) {}

  ~Link() override {
    if (pool_ != nullptr && !is_greeted_) {
      pool_->greeter_.wake_all();
    }
  }

  using Multiplexer::open_stream;

  bool takes_streams() const {
    return !is_ending() && nghttp2_session_check_request_allowed(session()) != 0;
  }

  std::size_t limit() const {
    return nghttp2_session_get_remote_settings(session(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  }

  void abandon() {
    pool_ = nullptr;
    terminate(NGHTTP2_NO_ERROR);
  }

 private:
  void on_settings() override {
    if (pool_ != nullptr && !std::exchange(is_greeted_, true)) {
      pool_->links_.push_back(*this);
      pool_->failure_.reset();
      pool_->greeter_.wake_all();
    }
  }

  Http2Pool* pool_;
  bool is_greeted_ = false;
};

Http2Pool::Http2Pool(std::string endpoint, Options options)
    : endpoint_(std::move(endpoint)), options_(std::move(options)) {
  if (std::optional<net::TlsClient>& tls = options_.connecting.tls) {
    tls = options_.accepts_http1 ? tls->offering({"h2", "http/1.1"}) : tls->offering({"h2"});
  }
}

Http2Pool::~Http2Pool() {
  links_.splice(greeting_);
  while (Link* link = links_.pop_front()) {
    link->abandon();
  }
}

Http2Pool::Link* Http2Pool::choose() {
  std::size_t count = 0;
  Link* emptiest = nullptr;
  for (Link& link : links_) {
    if (link.takes_streams()) {
      if (link.stream_count() < link.limit()) {
        return &link;
      }
      ++count;
      emptiest =
          emptiest == nullptr || link.stream_count() < emptiest->stream_count() ? &link : emptiest;
    }
  }
  const bool may_queue =
      count >= most_links && emptiest->stream_count() < emptiest->limit() + most_waiting_per_link;
  return may_queue ? emptiest : nullptr;
}

Http2Stream::Handle Http2Pool::open(const Fields& fields, bool has_body) {
  return choose()->open_stream(fields, has_body);
}

Step<> Http2Pool::prepare() {
  // A server that says GOAWAY to each new connection is not tried for ever.
  for (std::size_t rounds = 0; !has_met_http1_ && !is_ready(); ++rounds) {
    std::size_t count = 0;
    for (const Link& link : links_) {
      count += link.takes_streams() ? 1 : 0;
    }
    if (count >= most_links) {
      throw Error(Code::overloaded, fmt::format("too many calls wait for {}", endpoint_));
    }
    if (rounds > count + 2) {
      throw Error(Code::unavailable, fmt::format("{} takes no new calls", endpoint_));
    }
    if (!connecting_) {
      connecting_.emplace(Context::current().loop());
    }
    if (connecting_->size() == 0) {
      connecting_->adopt(connect());
    }
    WaitQueue::Place place(callers_);
    co_await place;
    if (failure_) {
      throw Error(*failure_);
    }
  }
}

Step<> Http2Pool::connect() {
  try {
    co_await timeout(options_.connecting.timeout, establish());
  } catch (const Error& error) {
    failure_ =
        error.code() != Code::deadline_exceeded
            ? error
            : Error(Code::unavailable, fmt::format("cannot connect to {}: no answer", endpoint_));
    if (Link* link = greeting_.pop_front()) {
      link->abandon();
    }
  }
  callers_.wake_all();
}

Step<> Http2Pool::establish() {
  const Error not_spoken(
      Code::unavailable,
      fmt::format("cannot connect to {}: it does not answer in HTTP/2{}", endpoint_,
                  options_.connecting.tls ? "" : R"(; if it expects TLS, write "https")"));
  net::Socket socket = co_await net::connect(endpoint_, options_.connecting);
  if (const std::optional<net::TlsInfo> tls = socket.tls(); tls && tls->alpn != "h2") {
    if (!options_.accepts_http1) {
      throw Error(not_spoken);
    }
    has_met_http1_ = true;
    http1_socket_ = std::move(socket);
    failure_.reset();
    co_return;
  }
  // The server's settings may have come with the end of its handshake.
  net::Endpoint& endpoint = socket.endpoint();
  const std::string early = endpoint.take(SIZE_MAX);
  if (!endpoint.is_reusable()) {
    throw Error(not_spoken);
  }
  net::Connection& connection = endpoint.give_up();
  greeting_.push_back(*new Link(*this, connection));
  connection.preload(early);
  failure_ = not_spoken;
  WaitQueue::Place place(greeter_);
  co_await place;
}

}  // namespace gyre::http
