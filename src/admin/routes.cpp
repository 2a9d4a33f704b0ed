#include "admin/routes.hpp"

#include <openssl/crypto.h>

#include <gyre/core/offload.hpp>
#include <gyre/http.hpp>

#include "admin/console_files.hpp"
#include "http/syntax.hpp"
#include "node/control.hpp"
#include "reflect/base64.hpp"

namespace gyre::admin {
namespace {

using http::Response;
using Verb = node::Request::Verb;

// A browser can send only a user name and a password, and then the password is the token.
std::string token_in(std::string_view authorization) {
  const std::string_view scheme = http::take_until(authorization, ' ');
  authorization = http::trim(authorization);
  if (http::equals_ignoring_case(scheme, "basic")) {
    const std::string login = reflect::decode_base64(authorization).value_or("");
    return login.substr(login.find(':') + 1);
  }
  return std::string(http::equals_ignoring_case(scheme, "bearer") ? authorization : "");
}

// Any site can point a name of its own at this machine, and then read what it answers.
bool names_this_machine(std::string_view host) {
  const auto parts = net::HostAndPort::parse(host);
  host = parts ? parts->host : host;
  return http::equals_ignoring_case(host, "localhost") || host == "[::1]" ||
         net::Address::from_ip(host, 0).has_value();
}

struct Gate {
  std::optional<Response> operator()(http::Request request, http::ReplyHeaders reply) const {
    reply.set("Cache-Control", "no-store");
    reply.set("X-Content-Type-Options", "nosniff");
    reply.set("Content-Security-Policy",
              "default-src 'self'; img-src data:; frame-ancestors 'none'");
    if (!settings_->token) {
      if (settings_->listen->is_unix() ||
          names_this_machine(request.header("host").value_or("localhost"))) {
        return std::nullopt;
      }
      return Response{.status = 403,
                      .body = "Use localhost or an IP address in the URL, or set admin.token.\n"};
    }
    const std::string given = token_in(request.header("authorization").value_or(""));
    const std::string& token = settings_->token->reveal();
    if (given.size() == token.size() &&
        CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0) {
      return std::nullopt;
    }
    return Response{.status = 401,
                    .headers = {{"WWW-Authenticate", R"(Basic realm="gyre")"}},
                    .body = "Send admin.token as a Bearer token, or as the password.\n"};
  }

  explicit Gate(const node::AdminSettings& settings) : settings_(&settings) {}

 private:
  const node::AdminSettings* settings_;
};

Step<node::Reply> ask(const node::RunFolder& folder, Verb verb) {
  std::optional<node::Reply> reply =
      co_await offload_blocking([&folder, verb] { return node::ask_master(folder, {verb}); });
  if (!reply || reply->failure) {
    throw Error(Code::unavailable, reply ? *reply->failure : "the master does not answer");
  }
  co_return std::move(*reply);
}

Step<Response> readiness(const node::RunFolder& folder) {
  const node::Status status = *(co_await ask(folder, Verb::status)).status;
  if (status.state != node::NodeState::serving) {
    co_return Response{.status = 503, .body = from_json<std::string>(to_json(status.state)) + "\n"};
  }
  if (status.holds_lease == false) {
    co_return Response{.status = 503, .body = "not in touch with etcd\n"};
  }
  const bool can_serve = std::ranges::any_of(status.workers, [](const node::Status::Worker& each) {
    return each.state == node::Child::State::serving;
  });
  co_return can_serve ? Response{.body = "ready\n"}
                      : Response{.status = 503, .body = "no worker is serving\n"};
}

}  // namespace

void add_routes(App& app, const node::AdminSettings& settings, const node::RunFolder& folder) {
  const http::Group gated = app.group().use(Gate(settings));
  gated.cmd("GET /live", [&folder]() -> Step<std::string> {
    co_await ask(folder, Verb::status);
    co_return "live\n";
  });
  gated.cmd("GET /ready", [&folder] { return readiness(folder); });
  gated.cmd("GET /metrics", [&folder]() -> Step<Response> {
    co_return Response{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                       .body = *(co_await ask(folder, Verb::metrics)).metrics};
  });
  gated.cmd("GET /overview", [&folder]() -> Step<node::Overview> {
    co_return *(co_await ask(folder, Verb::overview)).overview;
  });
  for (const ConsoleFile& file : console_files) {
    gated.cmd(file.route, [&file] {
      return Response{.content_type = std::string(file.type), .body = std::string(file.text)};
    });
  }
}

}  // namespace gyre::admin
