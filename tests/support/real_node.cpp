#include "support/real_node.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <csignal>
#include <deque>

namespace gyre::testing {

std::string built(const std::string& name) {
  return GYRE_BUILD_FOLDER "/" + name;
}

RealNode::RealNode()
    : file(folder.write("gyre.toml",
                        fmt::format("modules = ['{}']\nlisten = '0'\nworkers = 2\nio = '{}'\n",
                                    built("bench/service.so"), io_name()))) {}

void RealNode::finish() {
  if (!master) {
    return;
  }
  if (!master->has_ended()) {
    master->signal(SIGTERM);
    EXPECT_EQ(master->wait(), 0);
  }
  const std::string log = master->output();
  // The stack of a stall may name one of the sanitizer's own functions.
  EXPECT_THAT(log, Not(::testing::ContainsRegex("Sanitizer(:| has)|runtime error:")));
  if (::testing::Test::HasFailure()) {
    fmt::print("The node's log:\n{}", log.substr(0, 20'000));
  }
}

std::vector<std::string> RealNode::command(const std::string& name,
                                           const Settings& settings) const {
  std::vector<std::string> words{built("bin/gyre"), name, file};
  for (const std::string& setting : settings) {
    words.insert(words.end(), {"--set", setting});
  }
  return words;
}

Finished RealNode::gyre(const std::string& name, const Settings& settings,
                        const std::function<void()>& prepare) const {
  Process process(command(name, settings), prepare);
  const int status = process.wait();
  return {status, process.output()};
}

std::string RealNode::succeed(const std::string& name, const Settings& settings) const {
  Finished finished = gyre(name, settings);
  EXPECT_EQ(finished.status, 0) << finished.output;
  return std::move(finished.output);
}

void RealNode::start(const Settings& settings, const std::function<void()>& prepare) {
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

std::optional<node::Status> RealNode::try_status() const {
  const auto run_folder = node::RunFolder::find(folder.path("state"));
  const auto answer =
      run_folder ? node::ask_master(*run_folder, {node::Request::Verb::status}) : std::nullopt;
  return answer ? answer->status : std::nullopt;
}

std::vector<pid_t> RealNode::processes() const {
  std::vector<pid_t> all{master->pid()};
  for (const node::Status::Worker& worker : status().workers) {
    all.push_back(worker.pid);
  }
  return all;
}

// Paused first, so that none reacts to another's death.
void RealNode::crash() {
  const std::vector<pid_t> all = processes();
  for (const int number : {SIGSTOP, SIGKILL}) {
    for (const pid_t process : all) {
      kill(process, number);
    }
  }
  master->wait();
}

void RealNode::wait_for_log(std::string_view text) const {
  wait_until([&] { return master->output().contains(text); });
}

void RealNode::wait_for_replacement(unsigned index, pid_t old) const {
  wait_until([&] {
    const node::Status::Worker worker = status().workers.at(index);
    return worker.pid != old && worker.state == node::Child::State::serving;
  });
}

Client RealNode::connect_from(const std::string& host) const {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const auto source = net::Address::parse(host + ":0");
  check_system_call(bind(socket.number(), source.native(), source.native_size()), "bind");
  check_system_call(::connect(socket.number(), address.native(), address.native_size()), "connect");
  return {std::move(socket), {}};
}

void RealNode::expect_one_owner_for_each_key() const {
  std::deque<Client> clients;
  for (const node::Status::Worker& worker : status().workers) {
    clients.push_back(connect_to_worker(worker.pid));
  }
  for (int key = 0; key < 40; ++key) {
    const std::string path = fmt::format("/hits/{}", key);
    // A dead worker's ring keeps its links open for a moment, in which calls on them fail.
    for (Client& client : clients) {
      wait_until([&] { return client.get(path).status == 200; });
    }
    for (Client& writer : clients) {
      const Reply counted = writer.ask("POST", path);
      ASSERT_EQ(counted.status, 200) << counted.body;
      for (Client& reader : clients) {
        ASSERT_EQ(reader.get(path).body, counted.body);
      }
    }
  }
}

Client RealNode::connect_to_worker(pid_t worker) const {
  std::deque<Client> clients;
  wait_until([&] {
    return clients.emplace_back(connect()).get("/worker").body == std::to_string(worker);
  });
  return std::move(clients.back());
}

}  // namespace gyre::testing
