#include "admin/admin_process.hpp"

#include <sys/prctl.h>

#include <csignal>

#include <gyre/core/acceptor.hpp>

#include "admin/routes.hpp"
#include "net/sockets.hpp"
#include "node/admin_keeper.hpp"
#include "node/memory_file.hpp"
#include "node/worker.hpp"

namespace gyre::admin {
namespace {

constexpr std::size_t most_connections = 256;

constexpr std::string_view own_settings = R"(
modules = ["admin"]
workers = 1
http = { max_body = "1KiB", idle_timeout = "2m" }
)";

}  // namespace

int run_admin_process() {
  using Index = node::AdminKeeper::Index;
  prctl(PR_SET_NAME, "gyre-admin");
  std::vector<Descriptor> given = node::take_launch_message().descriptors;
  auto document = reflect::Document::restore(node::read_memory_file(given.at(Index::document)));
  const auto settings = node::NodeSettings::read(document);
  log::configure(settings.log, "admin");
  const node::RunFolder folder(std::move(given.at(Index::run_folder)),
                               node::RunFolder::path_in(settings.state_dir.text), getppid());
  // A ring would hold the socket for a moment after this process has gone.
  Loop loop({.io = Io::epoll});
  const auto load = [&](const node::NodeSettings& /*own*/) {
    std::vector<Module> modules;
    modules.emplace_back([&](App& app) { add_routes(app, settings.admin, folder); }, "admin");
    return modules;
  };
  node::Worker worker(loop, {1, reflect::Document::parse(own_settings, "admin", {}), load});
  const auto serve = [&](Descriptor client) {
    if (worker.connection_count() < most_connections) {
      worker.serve({}, std::move(client));
    }
  };
  Acceptor acceptor(loop, std::move(given.at(Index::socket)), {serve, net::log_accept_failure});
  acceptor.resume();
  const node::Channel master(loop, Descriptor(node::inherited_channel),
                             [&](node::ChannelMessage& /*end*/) { loop.stop(); });
  loop.run();
  return EXIT_SUCCESS;
}

}  // namespace gyre::admin
