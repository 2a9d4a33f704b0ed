#include "node/node_settings.hpp"

#include <fmt/core.h>

#include <filesystem>

#include <gyre/core/error.hpp>
#include <gyre/http/client.hpp>
#include <gyre/reflect/type.hpp>

#include "app/module.hpp"
#include "node/allowance.hpp"
#include "reflect/wording.hpp"

namespace gyre::node {
namespace {

constexpr unsigned most_workers = 1024;

constexpr std::size_t most_listeners = 128;

struct Requirement {
  void operator()(bool holds, std::string_view key, std::string_view rule) const {
    if (!holds) {
      throw Error(Code::invalid_argument, fmt::format("{}: {} {}", document.where(key), key, rule));
    }
  }

  const reflect::Document& document;
};

void check_listener(const Requirement& require, const Listener& listener) {
  require(listener.listen.has_value(), listener.key("listen"),
          R"(is missing; add listen = "9000")");
  require(!listener.udp ||
              (!listener.tls && listener.proxy_from.empty() && !listener.listen->is_unix()),
          listener.key("udp"), "cannot be used with tls, proxy_from or a Unix socket");
  require(!listener.route_by || listener.route_by->source != RouteBy::Source::address ||
              !listener.is_shared_out,
          listener.key("route_by"), R"(= "address" needs TCP, and accept = "master")");
  for (const auto& [key, span] : {std::pair{"idle_timeout", listener.idle_timeout},
                                  {"request_timeout", listener.request_timeout}}) {
    require(!span || listener.protocol != "http", listener.key(key), "belongs in [http] for HTTP");
    require(span.value_or(forever) > Duration::zero(), listener.key(key), "must be above 0");
  }
}

void check_cluster(const Requirement& require, const ClusterSettings& cluster) {
  using namespace std::chrono_literals;
  const auto is_in_name = [](unsigned char letter) {
    return std::islower(letter) != 0 || std::isdigit(letter) != 0 || letter == '-' || letter == '.';
  };
  require(!cluster.name.empty() &&
              std::isalnum(static_cast<unsigned char>(cluster.name.front())) != 0 &&
              std::ranges::all_of(cluster.name, is_in_name),
          "cluster.name", "must be a DNS name, in lower case");
  require(!cluster.roles.empty(), "cluster.roles", "needs at least one of access, logic and data");
  require(cluster.lease >= 2s && cluster.lease <= 1h && cluster.lease % 1s == 0s, "cluster.lease",
          "must be whole seconds, from 2s to 1h");
  require(!cluster.listen.is_unix(), "cluster.listen", "must be an IP address and a port");
  require(cluster.tls || is_on_this_machine(cluster.listen), "cluster.listen",
          "is beyond loopback, so it needs cluster.tls.cert, cluster.tls.key and cluster.tls.ca");
  require(
      cluster.advertise || !is_unspecified(cluster.listen), "cluster.listen",
      "is on every interface, so cluster.advertise has to give the IP address by which the other "
      "nodes reach this one");
  require(!cluster.advertise || net::Address::from_ip(*cluster.advertise, 0), "cluster.advertise",
          "must be an IP address, with no port");
  require(cluster.etcd_user.has_value() == cluster.etcd_password.has_value(), "cluster.etcd_user",
          "and cluster.etcd_password go together");
}

void check_admin(const Requirement& require, const AdminSettings& admin) {
  constexpr std::size_t shortest_token = 16;
  require(!admin.listen || admin.token || is_on_this_machine(*admin.listen), "admin.listen",
          R"(is beyond loopback, so it needs admin.token = { env = "NAME" })");
  require(!admin.token || admin.token->reveal().size() >= shortest_token, "admin.token",
          fmt::format("needs at least {} characters", shortest_token));
}

void check_trace(const Requirement& require, const TraceSettings& trace) {
  require(trace.sample >= 0 && trace.sample <= 1, "trace.sample", "must be from 0 to 1");
  require(trace.max_per_second >= 0.001, "trace.max_per_second", "must be at least 0.001");
  try {
    if (trace.url) {
      trace.collector();
    }
  } catch (const Error& error) {
    require(false, "trace", "cannot be used: " + error.message());
  }
}

void check(const reflect::Document& document, const NodeSettings& settings) {
  using namespace std::chrono_literals;
  const Requirement require{document};
  require(!settings.modules.empty() || linked_module(), "modules",
          R"(names no module; add a line such as modules = ["hello.so"])");
  for (const auto& [name, snapshot] : settings.snapshot) {
    require(!name.contains('/'), "snapshot", R"(may have no name with a "/")");
  }
  require(*settings.workers >= 1 && *settings.workers <= most_workers, "workers",
          fmt::format("must be from 1 to {}; leave it out for one per core", most_workers));
  require(settings.hang_timeout >= 100ms, "hang_timeout", "must be at least 100ms");
  require(settings.max_connections != 0U, "max_connections", "must be above 0");
  require(settings.max_connections_per_address != 0U, "max_connections_per_address",
          "must be above 0");
  require(!settings.max_connections_per_address || settings.accept == Accept::master,
          "max_connections_per_address", R"(needs accept = "master", which sees every connection)");
  require(settings.offload.threads != 0U && settings.offload.blocking_threads > 0, "offload",
          "needs at least one thread of each kind");
  require(settings.listener.size() <= most_listeners, "listener",
          fmt::format("may have {} entries at most", most_listeners));
  require(!settings.listener.contains(""), "listener", "needs a name for each entry");
  require(settings.listen || (!settings.tls && settings.proxy_from.empty() && !settings.route_by),
          "listen", "is missing, and the top level's tls, proxy_from and route_by are for it");
  for (const Listener& listener : settings.listeners()) {
    check_listener(require, listener);
  }

  require(settings.stall_after >= 5ms, "stall_after", R"(must be at least 5ms, or "forever")");
  check_admin(require, settings.admin);
  check_trace(require, settings.trace);
  check_cluster(require, settings.cluster);
  require(settings.stop_delay <= 1h, "stop_delay", "must be 1h at most");
  const http::Limits& http = settings.http;
  require(http.max_streams > 0, "http.max_streams", "must be above 0");
  require(http.max_resets_per_second > 0, "http.max_resets_per_second", "must be above 0");
  for (const auto& [key, span] : {std::pair{"start_timeout", settings.start_timeout},
                                  {"max_queue_delay", settings.max_queue_delay},
                                  {"http.idle_timeout", http.idle_timeout},
                                  {"http.header_timeout", http.header_timeout},
                                  {"http.body_timeout", http.body_timeout},
                                  {"http.ping_after", http.ping_after},
                                  {"http.ping_timeout", http.ping_timeout},
                                  {"http.request_timeout", http.request_timeout}}) {
    require(span > 0ms, key, R"(must be above 0; write "forever" for no limit)");
  }
  for (const auto& [key, size] : {std::pair{"http.max_request_line", http.max_request_line},
                                  {"http.max_headers", http.max_headers}}) {
    require(size.bytes >= 64 && size.bytes <= (1U << 20), key, "must be from 64 bytes to 1MiB");
  }
}

}  // namespace

NodeSettings NodeSettings::read(reflect::Document& document) {
  NodeSettings settings{};
  document.read("", reflect::type_of<NodeSettings>(), &settings);
  const Allowance allowance = Allowance::of_this_process();
  if (!settings.listen && settings.listener.empty()) {
    settings.listen.emplace();
  }
  settings.workers = settings.workers.value_or(std::min(allowance.cores, most_workers));
  settings.session_memory = settings.session_memory.value_or(ByteSize{allowance.memory / 2});
  check(document, settings);
  const std::filesystem::path first_module =
      settings.modules.empty() ? linked_module().value().name : settings.modules.front().text;
  settings.trace.service =
      reflect::valid_text(settings.trace.service.value_or(first_module.stem()), 256);
  settings.offload.threads =
      settings.offload.threads.value_or(std::max(1U, allowance.cores / *settings.workers));
  return settings;
}

std::vector<Listener> NodeSettings::listeners() const {
  std::vector<Listener> all;
  if (listen) {
    all.push_back({{.listen = listen,
                    .protocol = "http",
                    .tls = tls,
                    .proxy_from = proxy_from,
                    .route_by = route_by},
                   ""});
  }
  for (const auto& [name, own] : listener) {
    all.push_back({own, name});
  }
  for (Listener& each : all) {
    each.protocol = each.protocol.value_or(each.name);
    const bool is_ip = each.listen && !each.listen->is_unix();
    each.is_shared_out = each.udp || (accept == Accept::reuseport && is_ip);
    if (each.tls && each.tls->alpn.empty() && each.protocol == "http") {
      each.tls->alpn = {"h2", "http/1.1", "http/1.0"};
    }
  }
  return all;
}

// Some descriptors are kept for peer links, files and connections to other services.
std::uint64_t NodeSettings::connections_per_worker(unsigned worker_count) const {
  static const std::uint64_t descriptors = Allowance::of_this_process().descriptors;
  const std::uint64_t kept = std::min<std::uint64_t>(
      descriptors / 2, 256 + (2 * worker_count) + (cluster.etcd ? 1024 : 0));
  return std::min(descriptors - kept,
                  ((max_connections.value_or(UINT64_MAX) - 1) / worker_count) + 1);
}

LoopOptions NodeSettings::loop_options() const {
  return {.io = io,
          .offload_threads = *offload.threads,
          .blocking_threads = offload.blocking_threads,
          .offload_queue = offload.queue};
}

}  // namespace gyre::node
