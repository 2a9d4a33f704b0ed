#include "grpc/health.hpp"

#include "grpc/server_call.hpp"
#include "grpc/wire.hpp"

namespace gyre::grpc {
namespace {

enum Health { serving = 1, not_serving = 2, service_unknown = 3 };

Health read_question(ServerCall& call) {
  std::string request;
  call.read_request(wire::incoming(request));
  const std::string_view service = wire::last(*wire::read(request), 1).bytes;
  if (!service.empty() && !services_of(*call.route().cmd.version).contains(service)) {
    return service_unknown;
  }
  return call.is_stopping() ? not_serving : serving;
}

void tell(ServerCall& call, Health health) {
  call.write(wire::outgoing(wire::integer(1, health)));
}

void check(void* /*callable*/, Exchange& exchange) {
  ServerCall& call = ServerCall::of(exchange);
  const Health health = read_question(call);
  if (health == service_unknown) {
    throw Failure(StatusCode::not_found, "there is no such service");
  }
  tell(call, health);
  call.reply_done();
}

Step<> watch(void* /*callable*/, Exchange& exchange) {
  ServerCall& call = ServerCall::of(exchange);
  const Health health = read_question(call);
  tell(call, health);
  co_await call.until_stopping();
  if (health == serving) {
    tell(call, not_serving);
  }
  call.reply_done();
}

}  // namespace

std::vector<Cmd> health_cmds(Version& version) {
  const CmdOptions options{.max_body = 4096};
  return {
      {.protocol = "grpc",
       .route = "/grpc.health.v1.Health/Check",
       .options = options,
       .version = &version,
       .run = check},
      {.protocol = "grpc",
       .route = "/grpc.health.v1.Health/Watch",
       .options = options,
       .version = &version,
       .needs = needs_reply_stream,
       .start = watch},
  };
}

std::set<std::string_view> services_of(const Version& version) {
  std::set<std::string_view> names{"grpc.health.v1.Health"};
  for (const Cmd& cmd : version.cmds()) {
    if (cmd.protocol == "grpc") {
      names.insert(std::string_view(cmd.route).substr(1, cmd.route.rfind('/') - 1));
    }
  }
  return names;
}

}  // namespace gyre::grpc
