// The fixture for real nodes of one cluster, on a real etcd. They run clustered.cpp.
#pragma once

#include <fmt/core.h>

#include <csignal>
#include <deque>

#include <gyre/reflect/json.hpp>

#include "support/etcd_server.hpp"
#include "support/real_node.hpp"
#include "support/socket_client.hpp"

namespace gyre::testing {

class ClusterTest : public ::testing::Test {
 protected:
  using Settings = RealNode::Settings;
  using Texts = std::vector<std::string>;

  void TearDown() override {
    for (RealNode& node : nodes) {
      if (node.master && !node.master->has_ended()) {
        node.master->signal(SIGTERM);
      }
    }
    for (RealNode& node : nodes) {
      node.finish();
    }
  }

  /// Its name is "a" for the first, and so on. It is not started.
  RealNode& make_node() {
    RealNode& node = nodes.emplace_back();
    node.folder.write("gyre.toml",
                      fmt::format(R"(modules = ['{0}']
listen = '0'
workers = 2
io = '{1}'
settings.own.name = '{2}'
topic.rooms = {{ presence = true, history = '1h' }}
http_client.others = {{ url = 'http://others', policy = {{ endpoints = ['etcd:gyre'] }} }}
[cluster]
etcd = '{3}'
node = '{2}'
lease = '{4}'
)",
                                  built("tests/clustered.so"), io_name(),
                                  static_cast<char>('a' + nodes.size() - 1), etcd.url(), lease));
    return node;
  }

  /// Waits until the slots have moved.
  RealNode& add(const Settings& settings = {}) {
    RealNode& node = make_node();
    node.start(settings);
    wait_until_settled(
        node, static_cast<std::size_t>(std::ranges::count_if(
                  nodes, [](RealNode& each) { return each.master && !each.master->has_ended(); })));
    return node;
  }

  static node::ClusterStatus cluster_of(const RealNode& node) {
    const auto folder = node::RunFolder::find(node.folder.path("state"));
    return node::ask_master(folder.value(), {node::Request::Verb::cluster}).value().cluster.value();
  }

  static void wait_until_settled(const RealNode& node, std::size_t count) {
    wait_until([&] {
      const node::ClusterStatus now = cluster_of(node);
      return now.is_settled && now.holds_lease && now.nodes.size() == count;
    });
  }

  /// A key whose Sessions of the logic role are on the node with that name.
  static std::string key_on(const std::string& name, const RealNode& asked) {
    Client client = asked.connect();
    int key = 0;
    wait_until([&] { return client.get(fmt::format("/host/k{}", ++key)).body == name; }, [] {});
    return fmt::format("k{}", key);
  }

  /// For a node with an admin listener.
  static int readiness_of(const RealNode& node) {
    Client client(net::Address::parse(node.status().listeners.back().address));
    client.send("GET /ready HTTP/1.1\r\nHost: localhost\r\n\r\n");
    return client.read_reply().status;
  }

  static void signal_all(const std::vector<pid_t>& processes, int number) {
    for (const pid_t process : processes) {
      kill(process, number);
    }
  }

  /// Runs `gyre cluster WORDS...` beside a node.
  static Finished cluster_command(const RealNode& node, Texts words) {
    words.insert(words.begin(), {built("bin/gyre"), "cluster"});
    words.push_back(node.file);
    Process process(words);
    const int status = process.wait();
    return {status, process.output()};
  }

  static SocketClient enter(const RealNode& node, const std::string& user,
                            const std::string& room) {
    SocketClient client(node.connect(), "/chat?" + user);
    client.say(fmt::format(R"({{"id":1,"event":"join","data":{{"room":"{}"}}}})", room));
    hear_of(client, R"("id":1)");
    return client;
  }

  /// Skips what comes before it.
  static std::string hear_of(SocketClient& client, std::string_view part) {
    std::string heard;
    wait_until([&] { return (heard = client.hear()).contains(part); }, [] {});
    return heard;
  }

  static void say(SocketClient& client, const std::string& room, const std::string& text) {
    client.say(fmt::format(R"({{"event":"say","data":{{"room":"{}","text":"{}"}}}})", room, text));
  }

  EtcdServer etcd;
  /// Long, so that a busy machine loses none, except where a test waits for one to expire.
  std::string lease = "20s";
  std::deque<RealNode> nodes;
};

}  // namespace gyre::testing
