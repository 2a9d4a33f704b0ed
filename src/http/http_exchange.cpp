#include "http/http_exchange.hpp"

#include <fmt/core.h>

#include "core/presence.hpp"
#include "http/form.hpp"
#include "http/forwarded.hpp"
#include "http/header_lines.hpp"
#include "http/server.hpp"
#include "net/percent.hpp"
#include "observe/trace_headers.hpp"

namespace gyre::http {
namespace {

bool is_json(std::string_view type) {
  constexpr std::string_view suffix = "+json";
  return equals_ignoring_case(type, json_type) ||
         (type.size() > suffix.size() &&
          equals_ignoring_case(type.substr(type.size() - suffix.size()), suffix));
}

}  // namespace

HttpExchange::HttpExchange(Server& server) : Context(server.loop()), server_(server) {}

const Limits& HttpExchange::limits() const {
  return server_.limits();
}

void HttpExchange::renew_deadline() {
  set_deadline(later(loop().now(), route_->cmd.options.timeout.value_or(limits().request_timeout)));
}

void HttpExchange::note_access() {
  if (limits().access_log) [[unlikely]] {
    extras().access = AccessRecord(*this, head_);
  }
}

// The request's bytes may move, so the state is copied. Two `traceparent`s are as none.
void HttpExchange::begin_run_in_trace() {
  std::string_view parent;
  unsigned parent_count = 0;
  std::string state;
  for (std::string_view lines = head_->fields; !lines.empty();) {
    const auto [name, value] = take_header(lines);
    if (equals_ignoring_case(name, "traceparent")) {
      parent = ++parent_count == 1 ? value : "";
    } else if (equals_ignoring_case(name, "tracestate") && !value.empty()) {
      state.append(state.empty() ? "" : ",").append(value);
    }
  }
  const std::optional<TraceContext> given = trace::read_headers(
      parent, state.empty() ? std::string_view() : (extras().trace_state = std::move(state)));
  run_.begin(route_->cmd, given ? &*given : nullptr);
}

void HttpExchange::note_status(int status) {
  server_.count_reply(status);
  if (trace::Span& span = run_.span(); span.is_recorded()) [[unlikely]] {
    span.set("http.request.method", head_->method);
    span.set("http.response.status_code", status);
    if (status >= 500) {
      span.fail("");
    }
  }
}

std::optional<std::string_view> HttpExchange::header(std::string_view name) const {
  return find_header(head_->fields, name);
}

std::vector<HeaderView> HttpExchange::headers() const {
  return list_headers(head_->fields);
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
  return std::optional<std::string>(cookie(by.name));
}

std::optional<std::string_view> HttpExchange::cookie(std::string_view name) const {
  for (auto [field, cookies] : headers()) {
    while (!cookies.empty() && equals_ignoring_case(field, "cookie")) {
      std::string_view cookie = take_until(cookies, ';');
      if (cookie.contains('=') && trim(take_until(cookie, '=')) == name) {
        return trim(cookie);
      }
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

// A preflight carries no credentials, so it meets no other guard of the route that it asks about.
bool HttpExchange::take_preflight_route() {
  const std::optional<std::string_view> method = preflight_method();
  const Route* asked = method ? server_.router().find(*method, head_->path) : nullptr;
  if (asked == nullptr || asked->preflight_guard == nullptr) {
    return false;
  }
  route_ = asked;
  return true;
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
  const Presence presence(activity());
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

std::uint64_t HttpExchange::max_body() const {
  const std::uint64_t usual = limits().max_body.bytes;
  return route_ != nullptr ? route_->cmd.options.max_body.value_or(usual) : usual;
}

std::string HttpExchange::describe_large_body() const {
  return fmt::format("the body is larger than {} bytes", max_body());
}

void HttpExchange::fail_body(int status, std::string_view detail) {
  extras().body_failure_status = status;
  extras_->body_failure = detail;
  waiters_.wake_all();
}

std::string_view HttpExchange::take_body_piece(Buffer& piece) {
  if (extras_->body_failure_status != 0) {
    throw Error(extras_->body_failure_status == 413 ? Code::too_large : Code::invalid_argument,
                extras_->body_failure);
  }
  renew_deadline();
  extras_->body_piece = std::move(piece);
  return extras_->body_piece.view();
}

BodyInflater* HttpExchange::inflater() {
  if (!head_->has_content_encoding) [[likely]] {
    return nullptr;
  }
  std::optional<BodyInflater>& inflater = extras().inflater;
  if (!inflater) {
    const std::string_view coding = header("content-encoding").value_or("");
    if (coding.empty() || equals_ignoring_case(coding, "identity")) {
      return nullptr;
    }
    inflater.emplace(coding, max_body());
  }
  return &*inflater;
}

std::string_view HttpExchange::body() {
  BodyInflater* found = inflater();
  return found != nullptr ? found->inflate_whole(body_) : body_;
}

Step<std::string_view> HttpExchange::read_body() {
  BodyInflater* found = inflater();
  return found != nullptr ? read_inflated(*found) : receive_body();
}

Step<std::string_view> HttpExchange::read_inflated(BodyInflater& inflater) {
  // A piece costs far more than the loop expects of a Step that does not wait.
  co_await yield();
  renew_deadline();
  std::string_view plain = inflater.take();
  for (; plain.empty(); plain = inflater.take()) {
    const std::string_view packed = co_await receive_body();
    if (packed.empty()) {
      inflater.finish();
      break;
    }
    inflater.give(packed);
  }
  co_return plain;
}

// A page may send a form anywhere with no preflight, which is not so of JSON.
void HttpExchange::check_form_origin() const {
  if (header("sec-fetch-site") == "cross-site" && !(extras_ && extras_->is_origin_allowed)) {
    throw Error(Code::permission_denied, "this route takes no form from another site");
  }
}

std::string_view HttpExchange::content_type() const {
  return media_type(header("content-type").value_or(json_type));
}

std::string_view HttpExchange::json_body(std::string_view type) {
  if (!is_json(type)) {
    throw Error(Code::unsupported_format,
                "send the body as JSON, with the header Content-Type: application/json");
  }
  return body();
}

void HttpExchange::bind_body(reflect::Binder& binder, const reflect::Type& record) {
  const std::string_view type = content_type();
  // curl labels JSON as a form unless it is told otherwise.
  if (equals_ignoring_case(type, form_type) && !body().starts_with('{')) {
    check_form_origin();
    bind_form(binder, record, body());
  } else {
    binder.read_json(json_body(type));
  }
}

// The path comes first, so that a body cannot change which thing the request is about.
void HttpExchange::read_input(const reflect::Type& type, void* object) {
  if (type.kind != reflect::Kind::record) {
    reflect::read_json(type, object, json_body(content_type()));
    return;
  }
  reflect::Binder binder(type, object);
  route_->for_each_parameter(head_->path, [&](std::string_view name, std::string_view value) {
    std::string scratch;
    binder.set_text(name, net::percent_decode(value, net::Plus::is_itself, scratch));
  });
  if (route_->binds_body && !body_.empty()) {
    binder.seal();
    bind_body(binder, type);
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

Problem HttpExchange::report(const Error& error) {
  run_.count_failure(error);
  Problem problem{.status = http_status(error.code()), .code = name_of(error.code())};
  if (is_client_fault(error.code())) {
    problem.detail = error.message();
    problem.field = error.field();
    problem.errors = error.faults();
  } else {
    run_.log_failure(error, extras_ ? extras_->request_id : "");
  }
  return problem;
}

}  // namespace gyre::http
