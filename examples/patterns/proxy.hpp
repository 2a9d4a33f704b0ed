// A TCP proxy. Each direction waits for its writer, so a slow side slows the other and nothing
// piles up, and each ends by itself, so a half-closed connection keeps working.
#pragma once

#include <gyre/net.hpp>

inline gyre::Step<> copy(gyre::net::Socket& from, gyre::net::Socket& to) {
  for (std::string bytes; !(bytes = co_await from.read()).empty();) {
    co_await to.write(bytes);
  }
  to.end_output();
}

inline gyre::Step<> proxy(gyre::net::Listener& listener, std::string upstream) {
  return gyre::net::serve(listener,
                          [target = std::move(upstream)](gyre::net::Socket client) -> gyre::Step<> {
                            std::optional<gyre::net::Socket> server;
                            try {
                              server = co_await gyre::net::connect(target);
                              co_await gyre::all(copy(client, *server), copy(*server, client));
                            } catch (const gyre::Error& error) {
                              // An ordinary close would tell the other side that it had been sent
                              // everything.
                              gyre::log::warning("connection broken", {{"error", error.message()}});
                              client.reset();
                              if (server) {
                                server->reset();
                              }
                            }
                          });
}
