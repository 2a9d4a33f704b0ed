#include "http/http_exchange.hpp"

#include <gyre/reflect/binder.hpp>

#include "app/binding.hpp"
#include "http/forwarded.hpp"
#include "http/syntax.hpp"
#include "net/percent.hpp"

namespace gyre::http {
namespace {

HeaderView take_field(std::string_view& fields) {
  std::string_view line = take_until(fields, '\n');
  line.remove_suffix(1);
  const std::string_view name = take_until(line, ':');
  return {name, trim(line)};
}

bool is_json(std::string_view content_type) {
  constexpr std::string_view suffix = "+json";
  const std::string_view type = trim(take_until(content_type, ';'));
  return equals_ignoring_case(type, json_type) ||
         (type.size() > suffix.size() &&
          equals_ignoring_case(type.substr(type.size() - suffix.size()), suffix));
}

void bind_query(reflect::Binder& binder, std::string_view query) {
  std::string name_scratch;
  std::string value_scratch;
  while (!query.empty()) {
    std::string_view pair = take_until(query, '&');
    std::string_view name =
        net::percent_decode(take_until(pair, '='), net::Plus::is_space, name_scratch);
    if (name.ends_with("[]")) {
      name.remove_suffix(2);
    }
    binder.set_text(name, net::percent_decode(pair, net::Plus::is_space, value_scratch));
  }
}

}  // namespace

std::optional<std::string_view> HttpExchange::header(std::string_view name) const {
  for (std::string_view fields = head_->fields; !fields.empty();) {
    const HeaderView field = take_field(fields);
    if (equals_ignoring_case(field.name, name)) {
      return field.value;
    }
  }
  return std::nullopt;
}

std::vector<HeaderView> HttpExchange::headers() const {
  std::vector<HeaderView> all;
  for (std::string_view fields = head_->fields; !fields.empty();) {
    all.push_back(take_field(fields));
  }
  return all;
}

std::optional<std::string> HttpExchange::parameter(std::string_view name) const {
  std::optional<std::string> found;
  if (route_ != nullptr) {
    route_->for_each_parameter(head_->path, [&](std::string_view each, std::string_view value) {
      std::string scratch;
      found = each == name ? std::string(net::percent_decode(value, net::Plus::is_itself, scratch))
                           : found;
    });
  }
  return found;
}

std::optional<std::string> HttpExchange::find_key(const RouteBy& by) const {
  if (by.source == RouteBy::Source::path) {
    return parameter(by.name);
  }
  if (by.source == RouteBy::Source::header) {
    return std::optional<std::string>(header(by.name));
  }
  for (std::string_view cookies = header("cookie").value_or(""); !cookies.empty();) {
    std::string_view cookie = take_until(cookies, ';');
    if (trim(take_until(cookie, '=')) == by.name) {
      return std::string(trim(cookie));
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> HttpExchange::preflight_method() const {
  if (head_->method != "OPTIONS" || !header("origin")) {
    return std::nullopt;
  }
  const std::optional<std::string_view> method = header("access-control-request-method");
  return method && is_token(*method) ? method : std::nullopt;
}

net::Address HttpExchange::client() const {
  const net::Address peer = connection().peer_address();
  const auto& proxies = limits().trusted_proxies;
  return is_among(proxies, peer) ? forwarded_client(peer, headers(), proxies) : peer;
}

bool HttpExchange::is_from_proxy() const {
  const auto& proxies = limits().trusted_proxies;
  return !proxies.empty() && is_among(proxies, connection().peer_address());
}

Extras& HttpExchange::extras() {
  if (!extras_) {
    extras_ = std::make_unique<Extras>();
  }
  return *extras_;
}

std::span<const Cmd* const> HttpExchange::run_ready_guards(std::span<const Cmd* const> guards) {
  for (; !extras().has_replied(); guards = guards.subspan(1)) {
    if (guards.empty() || guards.front()->run == nullptr) {
      return guards;
    }
    guards.front()->run(guards.front()->callable, *this);
  }
  return {};
}

Step<> HttpExchange::run_guards(std::span<const Cmd* const> guards) {
  for (; !guards.empty(); guards = run_ready_guards(guards.subspan(1))) {
    co_await guards.front()->start(guards.front()->callable, *this);
  }
}

std::string_view HttpExchange::json_body() const {
  if (!is_json(header("content-type").value_or(json_type))) {
    throw Error(Code::unsupported_format,
                "send the body as JSON, with the header Content-Type: application/json");
  }
  if (!equals_ignoring_case(header("content-encoding").value_or("identity"), "identity")) {
    throw Error(Code::unsupported_format, "send the body without a Content-Encoding");
  }
  return body_;
}

// The path comes first, so that a body cannot change which thing the request is about.
void HttpExchange::read_input(const reflect::Type& type, void* object) {
  if (type.kind != reflect::Kind::record) {
    reflect::read_json(type, object, json_body());
    return;
  }
  reflect::Binder binder(type, object);
  route_->for_each_parameter(head_->path, [&](std::string_view name, std::string_view value) {
    std::string scratch;
    binder.set_text(name, net::percent_decode(value, net::Plus::is_itself, scratch));
  });
  if (route_->binds_body && !body_.empty()) {
    binder.seal();
    binder.read_json(json_body());
  }
  if (!head_->query.empty()) {
    binder.seal();
    bind_query(binder, head_->query);
  }
  binder.finish();
}

void HttpExchange::reply_value(const reflect::Type& type, const void* value) {
  Buffer json;
  reflect::write_json(type, value, json);
  send({.content_type = json_type}, json.view());
}

void HttpExchange::reply_absent() {
  send_problem({.status = 404, .code = name_of(Code::not_found)});
}

void HttpExchange::send_problem(const Problem& problem, std::span<const Header> headers) {
  send({problem.status, problem_type, headers}, problem.to_json().view());
}

Problem HttpExchange::report(const Error& error) const {
  Problem problem{.status = http_status(error.code()), .code = name_of(error.code())};
  if (is_client_fault(error.code())) {
    problem.detail = error.message();
    problem.field = error.field();
    problem.errors = error.faults();
  } else {
    log_cmd_failure(route_->cmd, error, extras_ ? extras_->request_id : "");
  }
  return problem;
}

}  // namespace gyre::http
