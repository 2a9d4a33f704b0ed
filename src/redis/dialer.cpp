#include "redis/dialer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <gyre/core/combine.hpp>
#include <gyre/core/permits.hpp>
#include <gyre/net/connect.hpp>

#include "net/url.hpp"
#include "redis/reply.hpp"
#include "reflect/wording.hpp"

namespace gyre::redis {
namespace {

using Kind = Value::Kind;

[[noreturn]] void refuse_options(std::string_view problem) {
  throw gyre::Error(Code::invalid_argument, std::string(problem));
}

[[noreturn]] void refuse_url() {
  refuse_options(R"(expected a url such as "redis://user:password@host:6379/0", )"
                 R"("redis+sentinel://host,host/master" or "redis+cluster://host,host")");
}

void check_accepted(const Value& reply) {
  if (reply.kind == Kind::error) {
    const bool may_pass = is_passing(reply.text) || reply.text.contains("max number of clients");
    throw gyre::Error(may_pass ? Code::unavailable : Code::internal, "it answered " + reply.text);
  }
}

Step<Value> exchange(ValuePipe& pipe, const Value& request) {
  pipe.post(request);
  std::optional<Value> reply = co_await pipe.receive();
  if (!reply) {
    throw gyre::Error(Code::unavailable, "it closed the connection");
  }
  co_return std::move(*reply);
}

}  // namespace

ValuePipe pipe_on(net::Socket socket) {
  return {std::move(socket), Resp{Scanner()}};
}

Value to_request(std::initializer_list<std::string_view> words) {
  Value request{Kind::array};
  for (const std::string_view word : words) {
    request.items.push_back({Kind::string, std::string(word)});
  }
  return request;
}

std::string join_endpoint(std::string_view host, std::string_view port) {
  return host.contains(':') && !host.starts_with('[') ? fmt::format("[{}]:{}", host, port)
                                                      : fmt::format("{}:{}", host, port);
}

Dialer::Dialer(Options options) : options_(std::move(options)) {
  if (options_.timeout <= Duration::zero() || options_.pool_size == 0 ||
      (options_.protocol != 2 && options_.protocol != 3)) {
    refuse_options("timeout and pool_size must be above 0, and protocol 2 or 3");
  }
  const net::Url url = net::Url::parse(options_.url.reveal()).value_or(net::Url());
  std::string_view variant = url.scheme;
  const std::string_view scheme = reflect::take_until(variant, '+');
  layout_ = variant == "sentinel"  ? Layout::sentinel
            : variant == "cluster" ? Layout::cluster
                                   : Layout::single;
  login_ = {url.user, options_.password};
  if (!login_.password && url.password) {
    login_.password.emplace(*url.password);
  }
  endpoints_ = url.endpoints(layout_ == Layout::sentinel ? 26379 : 6379);
  const bool are_valid = std::ranges::all_of(endpoints_, [](const std::string& endpoint) {
    return net::HostAndPort::parse(endpoint).has_value();
  });
  if (scheme == "redis" && variant == "unix" && url.hosts.empty()) {
    endpoints_ = {"unix:" + url.path};
  } else if ((scheme != "redis" && scheme != "rediss") || !are_valid || endpoints_.empty() ||
             (layout_ == Layout::single && (!variant.empty() || endpoints_.size() > 1))) {
    refuse_url();
  } else {
    read_path(url.path);
  }
  if (!url.query.empty()) {
    refuse_options("the url takes no parameters; give them as settings beside it");
  }
  if (scheme == "rediss") {
    tls_.emplace(options_.tls);
  } else if (options_.tls.ca || options_.tls.identity) {
    refuse_options(R"(tls is set, so the url has to start with "rediss")");
  }
}

void Dialer::read_path(std::string_view path) {
  reflect::take_until(path, '/');
  master_name_ = layout_ == Layout::sentinel ? reflect::take_until(path, '/') : "";
  login_.database = path == "0" ? "" : path;
  if (path.find_first_not_of("0123456789") != std::string_view::npos ||
      (layout_ == Layout::sentinel && master_name_.empty())) {
    refuse_url();
  }
  if (layout_ == Layout::cluster && !login_.database.empty()) {
    refuse_options("a cluster has only the database 0");
  }
}

Step<Value> Dialer::ask(ValuePipe& pipe, Value request) const {
  try {
    co_return co_await timeout(options_.timeout, exchange(pipe, request));
  } catch (const gyre::Error& error) {
    gyre::detail::throw_if_cancelled();
    throw gyre::Error(Code::unavailable, error.code() == Code::deadline_exceeded
                                             ? "it does not answer"
                                             : error.message());
  }
}

Step<> Dialer::log_in(ValuePipe& pipe, const Login& login) const {
  const std::string_view password =
      login.password ? std::string_view(login.password->reveal()) : "";
  bool is_greeted = false;
  if (options_.protocol == 3) {
    const std::string_view user = login.user.empty() ? "default" : std::string_view(login.user);
    auto hello = login.password ? to_request({"HELLO", "3", "AUTH", user, password})
                                : to_request({"HELLO", "3"});
    const Value reply = co_await ask(pipe, std::move(hello));
    // The refusal of an unknown command quotes its arguments, so it is never shown.
    is_greeted = !reply.text.starts_with("ERR unknown") && !reply.text.starts_with("NOPROTO");
    check_accepted(is_greeted ? reply : Value());
  }
  if (!is_greeted && login.password) {
    auto auth = login.user.empty() ? to_request({"AUTH", password})
                                   : to_request({"AUTH", login.user, password});
    Value reply = co_await ask(pipe, std::move(auth));
    reply.text = reply.text.starts_with("ERR unknown") ? "that it has no AUTH" : reply.text;
    check_accepted(reply);
  } else if (!is_greeted) {
    const Value reply = co_await ask(pipe, to_request({"PING"}));
    check_accepted(reply.text.starts_with("NOPERM") ? Value() : reply);
  }
  if (!login.database.empty()) {
    check_accepted(co_await ask(pipe, to_request({"SELECT", login.database})));
  }
}

Step<net::Socket> Dialer::open(const std::string& endpoint, const Login& login) const {
  ValuePipe pipe =
      pipe_on(co_await net::connect(endpoint, {options_.timeout, tls_, options_.server_name}));
  try {
    co_await log_in(pipe, login);
  } catch (const gyre::Error& error) {
    throw gyre::Error(error.code(),
                      fmt::format("cannot log in to {}: {}", endpoint, error.message()));
  }
  co_return std::move(pipe).release();
}

Step<net::Socket> Dialer::dial(std::string endpoint) const {
  co_return co_await open(endpoint, login_);
}

Step<net::Socket> Dialer::dial_sentinel() {
  const std::string& endpoint = endpoints_[next_sentinel_++ % endpoints_.size()];
  co_return co_await open(endpoint, {.password = options_.sentinel_password});
}

// A Sentinel may be behind, so the server is asked too.
Step<net::Socket> Dialer::ask_sentinel_and_dial() {
  ValuePipe sentinel = pipe_on(co_await dial_sentinel());
  const Value address =
      co_await ask(sentinel, to_request({"SENTINEL", "get-master-addr-by-name", master_name_}));
  check_accepted(address);
  if (address.items.size() != 2) {
    throw gyre::Error(Code::unavailable, "no Sentinel knows a master called " + master_name_);
  }
  const std::string endpoint = join_endpoint(address.items[0].text, address.items[1].text);
  ValuePipe master = pipe_on(co_await dial(endpoint));
  const Value role = co_await ask(master, to_request({"ROLE"}));
  if (!role.items.empty() && role.items.front().text != "master") {
    throw gyre::Error(Code::unavailable, endpoint + " is no longer the master");
  }
  co_return std::move(master).release();
}

Step<net::Socket> Dialer::dial_master() {
  if (layout_ == Layout::single) {
    co_return co_await dial(endpoints_.front());
  }
  for (std::size_t left = endpoints_.size();; --left) {
    try {
      net::Socket socket = co_await ask_sentinel_and_dial();
      // The one that has answered is asked first next time.
      --next_sentinel_;
      co_return socket;
    } catch (const gyre::Error& error) {
      if (left == 1 || error.code() != Code::unavailable) {
        throw;
      }
    }
  }
}

}  // namespace gyre::redis
