// The public parameter and reply types, each a thin view of the exchange.

#include <fmt/core.h>

#include <gyre/http/reply_headers.hpp>
#include <gyre/http/reply_stream.hpp>
#include <gyre/http/request.hpp>
#include <gyre/http/response.hpp>

#include "http/http_exchange.hpp"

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
