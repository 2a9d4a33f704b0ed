#include "node/worker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/command_binding.hpp"
#include "app/session_host.hpp"
#include "app/socket_binding.hpp"
#include "http/server.hpp"

namespace gyre::node {
namespace {

Step<> serve_datagrams(net::Udp socket, const OwnProtocol& protocol) {
  co_await socket.handle([&](net::Udp& udp, net::Datagram datagram) {
    try {
      protocol.take_datagram(udp, std::move(datagram));
    } catch (...) {
      net::log_connection_failure(to_error(std::current_exception()));
    }
  });
}

}  // namespace

Worker::Worker(Loop& loop, Setup setup)
    : loop_(loop),
      gauge_(loop, setup.settings.max_queue_delay),
      runtime_(loop, setup.document, std::move(setup.modules),
               {.worker_index = setup.index,
                .session_memory = setup.settings.session_memory->bytes / *setup.settings.workers}),
      connections_(loop, setup.settings.http.idle_timeout, std::move(setup.on_connection_closed)) {
  make_bindings(setup);
  for (const Listener& listener : setup.settings.listeners()) {
    add_entrance(listener, setup);
  }
  setup.document.check_all_read();
  check_all_reachable(setup.document);
}

// An offloaded job holds a module's code.
Worker::~Worker() {
  runtime_.set_transport(nullptr);
  loop_.finish_offloaded();
}

void Worker::make_bindings(const Setup& setup) {
  bindings_["http"] = std::make_unique<http::Server>(loop_, setup.settings.http, gauge_);
  for (const auto& [name, protocol] : runtime_.protocols()) {
    if (protocol.make_codec) {
      bindings_[name] = std::make_unique<CommandBinding>(protocol, gauge_);
    } else if (protocol.serve_socket) {
      bindings_[name] = std::make_unique<SocketBinding>(loop_, protocol.serve_socket);
    }
  }
  for (const Cmd& cmd : runtime_.cmds()) {
    bindings_.at(cmd.protocol)->bind(cmd);
  }
}

void Worker::add_entrance(const Listener& listener, const Setup& setup) {
  const std::string& protocol = *listener.protocol;
  const auto refuse = [&](std::string_view problem) {
    throw Error(Code::invalid_argument,
                fmt::format("{}: the listener {} has the protocol \"{}\", {}",
                            setup.document.where(listener.key("listen")), listener.name, protocol,
                            problem));
  };
  const auto binding = bindings_.find(protocol);
  if (binding == bindings_.end() && !runtime_.protocols().contains(protocol)) {
    refuse(R"(which no module has; set protocol = "http", or the name given to app.commands, )"
           "app.sockets or app.datagrams");
  }
  if (listener.udp != (binding == bindings_.end())) {
    refuse(listener.udp ? "which is not for datagrams; remove udp" : "which needs udp = true");
  }
  Entrance entrance{.listener = listener,
                    .options = {.proxy_from = listener.proxy_from},
                    .binding = listener.udp ? nullptr : binding->second.get()};
  entrance.terms = {listener.idle_timeout.value_or(entrance.options.idle_timeout),
                    listener.request_timeout.value_or(http::Limits{}.request_timeout)};
  if (listener.tls) {
    entrance.options.tls.emplace(*listener.tls, setup.tls.credentials.at(listener.name),
                                 setup.tls.ticket_secret);
  }
  entrances_.push_back(std::move(entrance));
}

void Worker::check_all_reachable(const reflect::Document& document) const {
  const auto has_listener = [&](const std::string& protocol) {
    return std::ranges::any_of(entrances_, [&](const Entrance& entrance) {
      return entrance.listener.protocol == protocol;
    });
  };
  const auto is_http = [](const Cmd& cmd) { return cmd.protocol == "http"; };
  if (std::ranges::any_of(runtime_.cmds(), is_http) && !has_listener("http")) {
    throw Error(
        Code::invalid_argument,
        document.where("listen") + R"(: the HTTP routes have no listener; add listen = "8080")");
  }
  for (const auto& [name, protocol] : runtime_.protocols()) {
    if (!has_listener(name)) {
      throw Error(Code::invalid_argument,
                  fmt::format(R"({0}: the protocol {1} has no listener; add [listener.{1}] with )"
                              R"(listen = "9000")",
                              document.where("listener"), name));
    }
  }
}

void Worker::serve(std::size_t listener, Descriptor socket) {
  const Entrance& entrance = entrances_.at(listener);
  if (entrance.listener.udp) {
    const OwnProtocol& protocol = runtime_.protocols().at(*entrance.listener.protocol);
    runtime_.background().adopt(serve_datagrams(net::Udp(std::move(socket)), protocol), true);
    return;
  }
  net::Connection& connection = connections_.add(std::move(socket));
  try {
    entrance.options.prepare(connection);
    entrance.binding->attach(connection, entrance.terms);
  } catch (...) {
    net::log_connection_failure(to_error(std::current_exception()));
    connection.abort(ECONNABORTED);
  }
}

void Worker::reload_certificates(const TlsBundle& tls) {
  for (const Entrance& entrance : entrances_) {
    if (entrance.options.tls) {
      entrance.options.tls->reload(tls.credentials.at(entrance.listener.name));
    }
  }
}

void Worker::join(const RunFolder& folder, SlotTable slots) {
  peers_.emplace(loop_, folder, slots, runtime_.worker_index(), runtime_.sessions());
  runtime_.set_transport(&*peers_);
}

void Worker::drain() {
  connections_.shut_down();
  runtime_.background().cancel_daemons();
}

bool Worker::is_drained() {
  return connections_.size() == 0 && runtime_.background().size() == 0 &&
         std::ranges::all_of(bindings_, [](const auto& entry) { return entry.second->is_quiet(); });
}

void Worker::cut_off() {
  connections_.abort_all();
  runtime_.background().cancel_finite();
}

void Worker::close_sessions() {
  runtime_.sessions().close();
}

bool Worker::are_sessions_quiet() {
  return runtime_.sessions().is_quiet() && runtime_.background().size() == 0;
}

}  // namespace gyre::node
