#include "grpc/server.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "grpc/fields.hpp"
#include "grpc/health.hpp"
#include "grpc/server_call.hpp"
#include "http/header_lines.hpp"

namespace gyre::grpc {

// The protobuf runtime keeps state of its own that it never frees.
bool detail::keep_loaded(void (*function)()) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(function), &library);
  return dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE) != nullptr;
}

Server::Server(http::Server& http) : http_(http) {
  http.claim_stream = [this](http::Http2Stream::Handle& stream) -> http::StreamExchange* {
    return is_grpc_type(stream->content_type()) ? new ServerCall(*this, http_, std::move(stream))
                                                : nullptr;
  };
}

Erased Server::prepare(Version& version) {
  auto methods = std::make_unique<Methods>();
  for (const Cmd& cmd : version.cmds()) {
    if (cmd.protocol != "grpc") {
      continue;
    }
    if (!methods->routes.try_emplace(cmd.route, cmd).second) {
      throw Error(Code::internal, fmt::format("the gRPC method {} is listed twice", cmd.route));
    }
  }
  if (!methods->routes.empty()) {
    // A module's own come first.
    for (Cmd& cmd : health_cmds(version)) {
      const Cmd& kept = methods->built_in.emplace_back(std::move(cmd));
      methods->routes.try_emplace(kept.route, kept);
    }
  }
  return Erased(methods.release());
}

void Server::commit(Version& /*version*/, void* prepared) {
  methods_ = static_cast<const Methods*>(prepared);
}

const http::Route* Server::find(std::string_view path) const {
  const auto found = methods_->routes.find(path);
  return found != methods_->routes.end() ? &found->second : nullptr;
}

}  // namespace gyre::grpc
