#include "http/client_engine.hpp"

#include <fmt/core.h>

#include "http/socket_transfer.hpp"
#include "http/stream_transfer.hpp"
#include "observe/outcall.hpp"
#include "reflect/base64.hpp"

namespace gyre::http {
namespace {

constexpr std::size_t most_origins = 1024;

[[noreturn]] void refuse(std::string problem) {
  throw Error(Code::invalid_argument, std::move(problem));
}

// Any header that is not known to be harmless may be a credential, such as X-Api-Key.
bool is_private(const Header& header) {
  constexpr std::array harmless{"accept",        "accept-encoding",  "accept-language",
                                "cache-control", "content-encoding", "range",
                                "user-agent"};
  return std::ranges::none_of(
      harmless, [&](const char* name) { return equals_ignoring_case(header.name, name); });
}

bool is_redirect(int status) {
  return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

// RFC 9110 15.4.
bool turns_into_get(int status, std::string_view method) {
  return status == 303 ? method != "HEAD" : status < 303 && method == "POST";
}

void turn_into_get(ClientRequest& request) {
  std::erase_if(request.headers, [](const Header& header) {
    return equals_ignoring_case(std::string_view(header.name).substr(0, 8), "content-");
  });
  request = {.headers = std::move(request.headers)};
}

// What a proxy says of a server that it cannot reach, and a server of itself.
bool is_out_of_service(int status) {
  return status >= 502 && status <= 504;
}

}  // namespace

ClientEngine::ClientEngine(ClientOptions options) : options_(std::move(options)) {
  if (options_.pool_size == 0 || options_.timeout <= Duration::zero() ||
      options_.connect_timeout <= Duration::zero()) {
    refuse("pool_size, timeout and connect_timeout must be above 0");
  }
  if (!options_.tls.alpn.empty()) {
    refuse(R"(leave out tls.alpn, and set protocol to "auto", "http1" or "http2")");
  }
  const bool sets_tls = options_.tls.ca || options_.tls.identity || options_.server_name;
  if (options_.url) {
    read_url(options_.url->reveal());
  } else if (options_.token || options_.server_name || options_.policy) {
    refuse("token, server_name and policy are for one server, so they need url");
  }
  if (sets_tls && base_ && !base_->is_tls()) {
    refuse(R"(tls is set, so the url has to start with "https")");
  }
  if (sets_tls || (base_ && base_->is_tls())) {
    tls_[options_.tls.identity ? 1 : 0].emplace(options_.tls);
  }
  if (options_.policy) {
    balancer_.emplace(*options_.policy, base_->endpoint());
  }
  gather_headers();
}

void ClientEngine::read_url(const std::string& text) {
  const std::optional<net::Url> url = net::Url::parse(text);
  base_ = url ? Location::from(*url) : std::nullopt;
  if (!base_) {
    refuse(R"(expected a url such as "https://example.com:8443/v1")");
  }
  if (!url->user.empty() || url->password) {
    headers_.push_back(
        {"Authorization",
         "Basic " + reflect::encode_base64(url->user + ":" + url->password.value_or(""))});
  }
}

void ClientEngine::gather_headers() {
  const auto add = [this](const std::string& name, std::string value) {
    if (has_header(headers_, name)) {
      refuse(fmt::format("the header {} is given twice, by url, token or headers", name));
    }
    headers_.push_back({name, std::move(value)});
  };
  if (options_.token) {
    add("Authorization", "Bearer " + options_.token->reveal());
  }
  for (const auto& [name, value] : options_.headers) {
    add(name, value.reveal());
  }
  if (!has_header(headers_, "User-Agent")) {
    add("User-Agent", "gyre");
  }
  if (options_.compression && !has_header(headers_, "Accept-Encoding")) {
    add("Accept-Encoding", "gzip, zstd");
  }
  check_request_headers(headers_);
  public_headers_ = headers_;
  std::erase_if(public_headers_, is_private);
}

Location ClientEngine::locate(std::string_view target) const {
  if (!base_) {
    const std::optional<net::Url> url = net::Url::parse(target);
    std::optional<Location> location = url ? Location::from(*url) : std::nullopt;
    if (!location || !url->user.empty() || url->password) {
      throw Error(Code::internal,
                  "this client has no url, so a target has to be a whole http or "
                  "https URL, without a user or a password");
    }
    return std::move(*location);
  }
  target = target.substr(0, target.find('#'));
  if (!target.empty() && !target.starts_with('/') && !target.starts_with('?')) {
    throw Error(Code::internal, R"(this client has a url, so a target has to start with "/")");
  }
  std::string_view base_query = base_->target;
  std::string_view base_path = take_until(base_query, '?');
  if (base_path.ends_with('/') && target.starts_with('/')) {
    base_path.remove_suffix(1);
  }
  Location location{base_->origin, std::string(base_path).append(target)};
  if (!base_query.empty()) {
    location.target.append(target.contains('?') ? "&" : "?").append(base_query);
  }
  return location;
}

Errand ClientEngine::prepare(ClientRequest request) const {
  Location location = locate(request.target.text());
  // A range of a compressed body could not be inflated.
  if (has_header(request.headers, "range") && !has_header(request.headers, "accept-encoding")) {
    request.headers.push_back({"Accept-Encoding", "identity"});
  }
  Errand errand{std::move(request), std::move(location), headers_};
  check_request(errand);
  return errand;
}

net::ConnectOptions ClientEngine::connecting_for(const Errand& errand) {
  const Location& location = errand.location;
  net::ConnectOptions connecting{.timeout = options_.connect_timeout};
  if (location.is_tls()) {
    std::optional<net::TlsClient>& tls = tls_[errand.is_trusted && options_.tls.identity ? 1 : 0];
    if (!tls) {
      net::TlsClientOptions anonymous = options_.tls;
      anonymous.identity.reset();
      tls.emplace(anonymous);
    }
    connecting.tls = tls;
    const bool is_renamed = options_.server_name && base_->origin == location.origin;
    connecting.server_name = is_renamed ? *options_.server_name : location.host_name();
  }
  return connecting;
}

std::shared_ptr<Origin> ClientEngine::origin_of(const Errand& errand) {
  const Location& location = errand.location;
  auto& origins = origins_[errand.is_trusted && options_.tls.identity ? 1 : 0];
  if (const auto found = origins.find(location.origin); found != origins.end()) {
    return found->second;
  }
  if (origins.size() >= most_origins) {
    std::erase_if(origins, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  return origins[location.origin] =
             std::make_shared<Origin>(location.endpoint(), connecting_for(errand), options_);
}

Step<ClientEngine::Fetched> ClientEngine::fetch(std::shared_ptr<Origin> origin,
                                                const Errand& errand) {
  Fetched fetched;
  ClientReply& reply = fetched.reply;
  try {
    Http2Pool* http2 = origin->http2 && errand.upgrade.empty() ? &*origin->http2 : nullptr;
    if (http2 != nullptr && !http2->has_met_http1() && !http2->is_ready()) {
      co_await http2->prepare();
    }
    if (http2 != nullptr && !http2->has_met_http1()) {
      fetched.transfer = std::make_unique<StreamTransfer>(options_, std::move(origin), errand);
    } else {
      fetched.transfer = std::make_unique<SocketTransfer>(options_, std::move(origin), errand);
    }
    Transfer& transfer = *fetched.transfer;
    co_await transfer.begin(errand, reply);
    if (!errand.is_streamed && reply.status != 101 && !is_followed(errand.request, reply)) {
      reply.body.reserve(transfer.expected_size());
      for (transfer.take_body(reply.body); !transfer.has_ended();) {
        co_await transfer.read_some(reply.body);
      }
    }
    if (is_out_of_service(reply.status)) {
      fetched.verdict = net::Verdict::failed;
      fetched.cause = fmt::format("it answers {}", reply.status);
    }
  } catch (const Error& error) {
    fetched.verdict = fetched.transfer ? fetched.transfer->verdict() : net::Verdict::unsent;
    if (Context::current().is_cancelled()) {
      throw;
    }
    fetched.cause = error.message();
    fetched.error = std::current_exception();
    fetched.transfer.reset();
  }
  co_return fetched;
}

Step<ClientEngine::Fetched> ClientEngine::balance(const Errand& errand) {
  const ClientRequest& request = errand.request;
  const net::CallTerms terms{.is_safe = can_be_repeated(request) && errand.upgrade.empty(),
                             .key = request.key.empty() ? errand.location.target : request.key};
  return balancer_->call<Fetched>(terms, [this, &errand](const auto& backend) {
    if (!backend->connections) {
      backend->connections = Erased(new Origin(backend->address, connecting_for(errand), options_));
    }
    return fetch({backend, static_cast<Origin*>(backend->connections.get())}, errand);
  });
}

// A source cannot give its pieces twice.
bool ClientEngine::is_followed(const ClientRequest& request, const ClientHead& head) const {
  return is_redirect(head.status) && options_.max_redirects > 0 && head.header("location") &&
         (!request.source || turns_into_get(head.status, request.method));
}

void ClientEngine::redirect(Errand& errand, Fetched& fetched, unsigned count) const {
  Transfer& transfer = *fetched.transfer;
  std::optional<Location> next = errand.location.resolve(*fetched.reply.header("location"));
  if (count == options_.max_redirects) {
    transfer.fail(fmt::format("it redirects more than {} times", count));
  }
  if (!next || (errand.location.is_tls() && !next->is_tls())) {
    transfer.fail(next ? "it redirects from https to http"
                       : "it redirects to something other than a plain http or https URL");
  }
  if (turns_into_get(fetched.reply.status, errand.request.method)) {
    turn_into_get(errand.request);
  }
  if (next->origin != errand.location.origin) {
    errand.is_trusted = false;
    errand.standing_headers = public_headers_;
    std::erase_if(errand.request.headers, is_private);
  }
  errand.location = std::move(*next);
  transfer.skip_body();
}

Step<ClientEngine::Fetched> ClientEngine::follow(Errand& errand) {
  // Not the target, which may hold a secret. A redirect changes the errand's own texts.
  const std::string callee = errand.request.method + " " + errand.location.origin;
  Outcall outcall({"HTTP", callee});
  add_trace_headers(errand.request.headers);
  for (unsigned count = 0;; ++count) {
    Step<Fetched> fetching =
        balancer_ && errand.is_trusted ? balance(errand) : fetch(origin_of(errand), errand);
    Fetched fetched = co_await std::move(fetching);
    if (fetched.error) {
      std::rethrow_exception(fetched.error);
    }
    if (!is_followed(errand.request, fetched.reply)) {
      outcall.set("http.response.status_code", fetched.reply.status);
      if (fetched.reply.status >= 400) {
        outcall.fail("");
      }
      co_return fetched;
    }
    redirect(errand, fetched, count);
  }
}

Step<ClientReply> ClientEngine::send(ClientRequest request) {
  Errand errand = prepare(std::move(request));
  co_return (co_await follow(errand)).reply;
}

Step<Download> ClientEngine::open(ClientRequest request) {
  Errand errand = prepare(std::move(request));
  errand.is_streamed = true;
  Fetched fetched = co_await follow(errand);
  Download download;
  static_cast<ClientHead&>(download) = std::move(fetched.reply);
  download.transfer_ = std::move(fetched.transfer);
  co_return download;
}

Step<Upgraded> ClientEngine::upgrade(ClientRequest request, std::string protocol) {
  Errand errand = prepare(std::move(request));
  errand.upgrade = protocol;
  Fetched fetched = co_await follow(errand);
  Upgraded upgraded{std::move(fetched.reply)};
  if (upgraded.reply.status == 101) {
    upgraded.socket = static_cast<SocketTransfer&>(*fetched.transfer).take_socket();
  }
  co_return upgraded;
}

}  // namespace gyre::http
