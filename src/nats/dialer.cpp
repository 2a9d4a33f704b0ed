#include "nats/dialer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <gyre/core/combine.hpp>
#include <gyre/core/permits.hpp>
#include <gyre/net/connect.hpp>
#include <gyre/reflect/json.hpp>

#include "net/endpoint.hpp"
#include "net/url.hpp"
#include "reflect/wording.hpp"

namespace gyre::nats {
namespace {

using Kind = Utterance::Kind;

struct Info {
  std::size_t max_payload;
  std::optional<bool> tls_required;
  std::optional<bool> tls_available;
};

struct Connect {
  std::optional<std::string> user;
  std::optional<std::string> pass;
  std::optional<std::string> auth_token;
  std::string name = "gyre";
  bool verbose = false;
  bool headers = true;
  bool no_responders = true;
};

// As other clients have it, a user with no password is a token.
Secret greeting_for(const net::Url& url, const Options& options) {
  Connect connect{.pass = options.password ? options.password->reveal() : url.password};
  if (!url.user.empty()) {
    (connect.pass ? connect.user : connect.auth_token) = url.user;
  }
  if (options.token) {
    connect.auth_token = options.token->reveal();
  }
  return Secret(fmt::format("CONNECT {}\r\nPING\r\n", to_json(connect)));
}

}  // namespace

Step<net::Decoded<Utterance>> peek_utterance(net::Socket& socket, Decoder& decoder) {
  net::Endpoint& endpoint = socket.endpoint();
  while (true) {
    const std::size_t size = endpoint.waiting();
    const net::Decoded<Utterance> decoded = decoder.decode(endpoint.peek());
    if (decoded.message != nullptr && decoded.message->kind == Kind::malformed) {
      throw Error(Code::unavailable, "it does not speak NATS's protocol");
    }
    if (decoded.message != nullptr) {
      co_return decoded;
    }
    co_await endpoint.fill(size + 1);
    if (endpoint.waiting() == size) {
      throw Error(Code::unavailable, "it closed the connection");
    }
  }
}

Dialer::Dialer(const Options& options) : options_(options) {
  const net::Url url = net::Url::parse(options.url.reveal()).value_or(net::Url());
  endpoints_ = url.endpoints(4222);
  const auto is_valid = [](const std::string& each) {
    return net::HostAndPort::parse(each).has_value();
  };
  if ((url.scheme != "nats" && url.scheme != "tls") || endpoints_.empty() ||
      !std::ranges::all_of(endpoints_, is_valid) || url.path.size() > 1 || !url.query.empty()) {
    refuse(R"(expected a url such as "nats://user:password@host:4222,host", or "tls://...")");
  }
  if (url.scheme == "tls") {
    tls_.emplace(options.tls);
  } else if (options.tls.ca || options.tls.identity || options.server_name) {
    refuse(R"(tls is set, so the url has to start with "tls")");
  }
  greeting_ = greeting_for(url, options);
}

// The server speaks first, in plain text, even if TLS is to follow.
Step<Dialed> Dialer::open(const std::string& endpoint) const {
  net::Socket socket = co_await net::connect(endpoint, {options_.timeout});
  Decoder decoder;
  net::Decoded<Utterance> said = co_await peek_utterance(socket, decoder);
  if (said.message->kind != Kind::info) {
    throw Error(Code::unavailable, "it answered " + reflect::excerpt(said.message->text));
  }
  const auto info = from_json<Info>(said.message->text);
  socket.endpoint().skip(said.used);
  if (tls_ ? info.tls_required != true && info.tls_available != true : info.tls_required == true) {
    throw Error(Code::internal,
                tls_ ? "it has no TLS" : R"(it needs TLS; start the url with "tls")");
  }
  if (tls_) {
    const std::string host(net::HostAndPort::parse(endpoint)->host);
    socket.push(tls_->filter(options_.server_name.value_or(host)));
    co_await socket.handshake();
  }
  co_await socket.write(greeting_.reveal());
  for (Kind kind = Kind::info; kind != Kind::pong;) {
    said = co_await peek_utterance(socket, decoder);
    kind = said.message->kind;
    if (kind == Kind::error) {
      throw Error(said.message->text.contains("Authorization") ? Code::internal : Code::unavailable,
                  "it answered " + reflect::excerpt(said.message->text));
    }
    socket.endpoint().skip(said.used);
  }
  co_return Dialed{std::move(socket), info.max_payload};
}

Step<Dialed> Dialer::dial() {
  const std::string& endpoint = endpoints_[next_++ % endpoints_.size()];
  try {
    co_return co_await timeout(options_.timeout, open(endpoint));
  } catch (const Error& error) {
    gyre::detail::throw_if_cancelled();
    throw Error(
        error.code() == Code::internal ? Code::internal : Code::unavailable,
        fmt::format("NATS at {}: {}", endpoint,
                    error.code() == Code::deadline_exceeded ? "no answer" : error.message()));
  }
}

}  // namespace gyre::nats
