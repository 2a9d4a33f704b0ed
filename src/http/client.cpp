// The compiled side of the client's public types.

#include <fmt/core.h>

#include <gyre/http/client.hpp>

#include "app/version.hpp"
#include "http/client_engine.hpp"
#include "http/header_lines.hpp"

namespace gyre::http {
namespace {

// Another server's failure is never the fault of this service's own client.
Code code_for(int status) {
  if (status == 429 || status == 503) {
    return Code::unavailable;
  }
  return status >= 500 ? Code::outcome_unknown : Code::internal;
}

Step<std::string> read_piece(Transfer& transfer) {
  std::string piece;
  co_await transfer.read_some(piece);
  co_return piece;
}

}  // namespace

std::optional<std::string_view> ClientHead::header(std::string_view name) const {
  return find_header(std::string_view(text_).substr(url_size_), name);
}

std::vector<HeaderView> ClientHead::headers() const {
  return list_headers(std::string_view(text_).substr(url_size_));
}

void ClientReply::check() const {
  if (!is_success()) {
    throw Error(code_for(status),
                fmt::format("{} answered {}{}{}", without_query(url()), status,
                            body.empty() ? "" : ": ", reflect::excerpt(body, 200)));
  }
}

void ClientReply::read_json(const reflect::Type& type, void* value) const {
  if (status == 404 && type.kind == reflect::Kind::optional) {
    return;
  }
  check();
  try {
    reflect::read_json(type, value, body);
  } catch (const Error& error) {
    throw Error(Code::internal, fmt::format("the reply from {} is not a {}: {}",
                                            without_query(url()), type.name, error.message()));
  }
}

Download::Download() = default;
Download::Download(Download&& other) noexcept = default;
Download& Download::operator=(Download&& other) noexcept = default;
Download::~Download() = default;

Step<std::string> Download::read() {
  if (!transfer_) {
    throw Error(Code::internal, "a Download was used after it had been moved");
  }
  return read_piece(*transfer_);
}

Client::Client(const ClientOptions& options) : owned_(std::make_shared<ClientEngine>(options)) {
  engine_ = owned_.get();
}

Step<ClientReply> Client::send(ClientRequest request) const {
  return engine().send(std::move(request));
}

Step<Download> Client::open(ClientRequest request) const {
  return engine().open(std::move(request));
}

Client Client::inject(const Injection& injection) {
  Client client;
  client.engine_ = &injection.version.resource<ClientEngine, ClientOptions>(
      "http_client", injection.name,
      [](ClientOptions options) { return std::make_shared<ClientEngine>(std::move(options)); });
  return client;
}

}  // namespace gyre::http
