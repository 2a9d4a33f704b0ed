#include "support/node_test.hpp"

#include <fmt/core.h>

#include <csignal>
#include <deque>

#include <gyre/reflect/json.hpp>

namespace gyre::testing {

std::string built(const std::string& name) {
  return GYRE_BUILD_FOLDER "/" + name;
}

NodeTest::NodeTest()
    : file(folder.write("gyre.toml",
                        fmt::format("modules = ['{}']\nlisten = '0'\nworkers = 2\nio = '{}'\n",
                                    built("bench/service.so"), io_name()))) {}

void NodeTest::TearDown() {
  if (!master) {
    return;
  }
  if (!master->has_ended()) {
    master->signal(SIGTERM);
    EXPECT_EQ(master->wait(), 0);
  }
  const std::string log = master->output();
  EXPECT_THAT(log, Not(::testing::ContainsRegex("Sanitizer|runtime error:")));
  if (HasFailure()) {
    fmt::print("The node's log:\n{}", log.substr(0, 20'000));
  }
}

std::vector<std::string> NodeTest::command(const std::string& name,
                                           const Settings& settings) const {
  std::vector<std::string> words{built("bin/gyre"), name, file};
  for (const std::string& setting : settings) {
    words.insert(words.end(), {"--set", setting});
  }
  return words;
}

Finished NodeTest::gyre(const std::string& name, const Settings& settings,
                        const std::function<void()>& prepare) const {
  Process process(command(name, settings), prepare);
  const int status = process.wait();
  return {status, process.output()};
}

void NodeTest::start(const Settings& settings, const std::function<void()>& prepare) {
  master.emplace(command("run", settings), prepare);
  wait_until([&] {
    if (master->has_ended()) {
      throw std::runtime_error("gyre run ended: " + master->output());
    }
    const std::optional<node::Status> now = try_status();
    return now && now->state == node::NodeState::serving;
  });
  address = net::Address::parse(status().listeners.front().address);
}

std::optional<node::Status> NodeTest::try_status() const {
  const auto run_folder = node::RunFolder::find(folder.path("state"));
  const auto answer = run_folder ? node::ask_master(*run_folder, "status") : std::nullopt;
  return answer ? std::optional(from_json<node::Status>(*answer)) : std::nullopt;
}

void NodeTest::wait_for_log(std::string_view text) const {
  wait_until([&] { return master->output().contains(text); });
}

void NodeTest::wait_for_replacement(unsigned index, pid_t old) const {
  wait_until([&] {
    const node::Status::Worker worker = status().workers.at(index);
    return worker.pid != old && worker.state == node::Child::State::serving;
  });
}

Client NodeTest::connect_to_worker(pid_t worker) const {
  std::deque<Client> clients;
  wait_until([&] {
    return clients.emplace_back(connect()).get("/worker").body == std::to_string(worker);
  });
  return std::move(clients.back());
}

}  // namespace gyre::testing
