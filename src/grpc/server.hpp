// Serves gRPC Cmds on the HTTP server's HTTP/2 streams.
#pragma once

#include <deque>
#include <unordered_map>

#include "grpc/limits.hpp"
#include "http/server.hpp"

namespace gyre::grpc {

class Server final : public Binding {
 public:
  explicit Server(http::Server& http);

  Erased prepare(Version& version) override;
  void commit(Version& version, void* prepared) override;
  void attach(net::Connection& connection, const Terms& terms) override {
    http_.attach(connection, terms);
  }
  /// Its calls are among the HTTP server's exchanges.
  bool is_quiet() const override { return true; }

  /// Null if there is none.
  const http::Route* find(std::string_view path) const;

  Limits limits;

 private:
  struct Methods {
    std::deque<Cmd> built_in;
    std::unordered_map<std::string_view, http::Route> routes;
  };

  http::Server& http_;
  const Methods* methods_ = nullptr;
};

}  // namespace gyre::grpc
