// The public parameter and reply types, each a thin view of the exchange.

#include <fmt/core.h>

#include <gyre/http/body_stream.hpp>
#include <gyre/http/reply_headers.hpp>
#include <gyre/http/reply_stream.hpp>
#include <gyre/http/request.hpp>
#include <gyre/http/response.hpp>

#include "http/http_exchange.hpp"
#include "http/location.hpp"
#include "net/percent.hpp"

namespace gyre::http {
namespace {

ReplyHead checked_head(const Response& response) {
  check_response(response);
  return {response.status, response.content_type, response.headers};
}

}  // namespace

Request Request::from(Exchange& exchange) {
  return Request(HttpExchange::of(exchange));
}

std::string_view Request::method() const {
  return exchange_->head().method;
}

std::string_view Request::path() const {
  return exchange_->head().path;
}

std::string_view Request::query() const {
  return exchange_->head().query;
}

std::string Request::parameter(std::string_view name) const {
  if (std::optional<std::string> found = exchange_->parameter(name)) {
    return std::move(*found);
  }
  throw Error(Code::internal, fmt::format("the route has no parameter {{{}}}", name));
}

std::optional<std::string_view> Request::header(std::string_view name) const {
  return exchange_->header(name);
}

std::vector<HeaderView> Request::headers() const {
  return exchange_->headers();
}

std::optional<std::string> Request::cookie(std::string_view name) const {
  std::optional<std::string_view> value = exchange_->cookie(name);
  if (!value) {
    return std::nullopt;
  }
  if (value->size() >= 2 && value->starts_with('"') && value->ends_with('"')) {
    value = value->substr(1, value->size() - 2);
  }
  std::string scratch;
  return std::string(net::percent_decode(*value, net::Plus::is_itself, scratch));
}

std::string Request::client_address() const {
  return exchange_->client().host();
}

std::string_view Request::id() const {
  return exchange_->extras().request_id;
}

std::optional<net::TlsInfo> Request::tls() const {
  return net::tls_info_of(exchange_->connection());
}

Body Body::from(Exchange& exchange) {
  return {HttpExchange::of(exchange).body()};
}

BodyStream BodyStream::from(Exchange& exchange) {
  HttpExchange& http = HttpExchange::of(exchange);
  // It is a request with Extras whose reply allows for a body that is left unread.
  http.extras();
  return BodyStream(http);
}

Step<std::string_view> BodyStream::read() const {
  return exchange_->read_body();
}

Response Response::redirect(std::string_view location, int status) {
  if (std::ranges::count(std::array{301, 302, 303, 307, 308}, status) == 0) {
    throw Error(Code::internal,
                fmt::format("a redirect has the status 301, 302, 303, 307 or 308, not {}", status));
  }
  static constexpr ByteSet url_bytes("-._~:/?#[]@!$&'()*+,;=%");
  Response response{.status = status, .content_type = "", .headers = {{"Location", ""}}};
  append_escaped(response.headers.front().value, location, url_bytes);
  return response;
}

void Response::send_to(Exchange& exchange) const {
  HttpExchange::of(exchange).send(checked_head(*this), body);
}

ReplyHeaders ReplyHeaders::from(Exchange& exchange) {
  return ReplyHeaders(HttpExchange::of(exchange));
}

void ReplyHeaders::set(std::string_view name, std::string_view value) const {
  exchange_->extras().remove_header(name);
  add(name, value);
}

void ReplyHeaders::add(std::string_view name, std::string_view value) const {
  exchange_->extras().add_header(name, value);
}

void ReplyHeaders::set_cookie(const Cookie& cookie) const {
  const Header header = cookie.header();
  add(header.name, header.value);
}

ReplyStream ReplyStream::from(Exchange& exchange) {
  return ReplyStream(HttpExchange::of(exchange));
}

void ReplyStream::start(const Response& response) const {
  exchange_->start_stream(checked_head(response), response.body);
}

bool ReplyStream::is_stopping() const {
  return exchange_->is_stopping();
}

Step<> ReplyStream::write(std::string_view bytes) const {
  return exchange_->write_stream(bytes);
}

}  // namespace gyre::http
