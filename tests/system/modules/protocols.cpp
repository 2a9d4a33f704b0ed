// Says which worker has a connection or a datagram.

#include <gyre/net.hpp>

void gyre_module(gyre::App& app) {
  const std::string index = std::to_string(app.worker_index());
  app.cmd("GET /", [] { return "http"; });
  app.sockets("raw",
              [index](gyre::net::Socket socket) -> gyre::Step<> { co_await socket.write(index); });
  app.datagrams("udp", [index](gyre::net::Udp& udp, const gyre::net::Datagram& datagram) {
    udp.post(datagram.from, index);
  });
}
