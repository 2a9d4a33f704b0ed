#include "http/client_engine.hpp"

#include <fmt/core.h>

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

Step<> read_rest(Transfer& transfer, std::string& body) {
  while (!transfer.has_ended()) {
    co_await transfer.read_some(body);
  }
}

}  // namespace

ClientEngine::ClientEngine(ClientOptions options) : options_(std::move(options)) {
  if (options_.pool_size == 0 || options_.timeout <= Duration::zero() ||
      options_.connect_timeout <= Duration::zero()) {
    refuse("pool_size, timeout and connect_timeout must be above 0");
  }
  if (!options_.tls.alpn.empty()) {
    refuse("the client speaks only HTTP/1.1, so leave out tls.alpn");
  }
  const bool sets_tls = options_.tls.ca || options_.tls.identity || options_.server_name;
  if (options_.url) {
    read_url(options_.url->reveal());
  } else if (options_.token || options_.server_name) {
    refuse("token and server_name are for one server, so they need url");
  }
  if (sets_tls && base_ && !base_->is_tls()) {
    refuse(R"(tls is set, so the url has to start with "https")");
  }
  if (sets_tls || (base_ && base_->is_tls())) {
    tls_[options_.tls.identity ? 1 : 0].emplace(options_.tls);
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

std::shared_ptr<Origin> ClientEngine::origin_of(const Location& location, bool is_trusted) {
  const int shows_identity = is_trusted && options_.tls.identity ? 1 : 0;
  auto& origins = origins_[shows_identity];
  if (const auto found = origins.find(location.origin); found != origins.end()) {
    return found->second;
  }
  if (origins.size() >= most_origins) {
    std::erase_if(origins, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  net::ConnectOptions connecting{.timeout = options_.connect_timeout};
  if (location.is_tls()) {
    std::optional<net::TlsClient>& tls = tls_[shows_identity];
    if (!tls) {
      net::TlsClientOptions anonymous = options_.tls;
      anonymous.identity.reset();
      tls.emplace(anonymous);
    }
    connecting.tls = tls;
    connecting.server_name =
        base_ && base_->origin == location.origin ? options_.server_name : std::nullopt;
  }
  const net::PoolOptions pooling{.max_size = options_.pool_size, .max_idle = options_.max_idle};
  return origins[location.origin] =
             std::make_shared<Origin>(location.endpoint(), std::move(connecting), pooling);
}

Step<> ClientEngine::follow(Errand& errand, Transfer& transfer, ClientHead& head) {
  ClientRequest& request = errand.request;
  bool is_trusted = true;
  for (unsigned count = 0;; ++count) {
    co_await transfer.begin(origin_of(errand.location, is_trusted), errand, head);
    if (!is_redirect(head.status) || options_.max_redirects == 0) {
      co_return;
    }
    const std::optional<std::string_view> reference = head.header("location");
    const bool becomes_get = turns_into_get(head.status, request.method);
    // A source cannot give its pieces twice.
    if (!reference || (request.source && !becomes_get)) {
      co_return;
    }
    std::optional<Location> next = errand.location.resolve(*reference);
    if (count == options_.max_redirects) {
      transfer.fail(fmt::format("it redirects more than {} times", count));
    }
    if (!next || (errand.location.is_tls() && !next->is_tls())) {
      transfer.fail(next ? "it redirects from https to http"
                         : "it redirects to something other than a plain http or https URL");
    }
    if (becomes_get) {
      turn_into_get(request);
    }
    if (next->origin != errand.location.origin) {
      is_trusted = false;
      errand.standing_headers = public_headers_;
      std::erase_if(request.headers, is_private);
    }
    errand.location = std::move(*next);
    transfer.skip_body();
  }
}

Step<ClientReply> ClientEngine::send(ClientRequest request) {
  Errand errand = prepare(std::move(request));
  Transfer transfer(options_);
  ClientReply reply;
  co_await follow(errand, transfer, reply);
  reply.body.reserve(transfer.expected_size());
  if (!transfer.take_body(reply.body)) {
    co_await read_rest(transfer, reply.body);
  }
  co_return reply;
}

Step<Download> ClientEngine::open(ClientRequest request) {
  Errand errand = prepare(std::move(request));
  errand.is_streamed = true;
  Download download;
  download.transfer_ = std::make_unique<Transfer>(options_);
  co_await follow(errand, *download.transfer_, download);
  co_return download;
}

Step<Upgraded> ClientEngine::upgrade(ClientRequest request, std::string protocol) {
  Errand errand = prepare(std::move(request));
  errand.upgrade = protocol;
  Transfer transfer(options_);
  Upgraded upgraded;
  co_await follow(errand, transfer, upgraded.reply);
  if (upgraded.reply.status == 101) {
    upgraded.socket = transfer.take_socket();
  }
  co_await read_rest(transfer, upgraded.reply.body);
  co_return upgraded;
}

}  // namespace gyre::http
