// A node that the real `gyre` command runs, in a folder of its own.
#pragma once

#include <optional>

#include "node/control.hpp"
#include "support/client.hpp"
#include "support/loop_test.hpp"
#include "support/process.hpp"

namespace gyre::testing {

/// A file under the build folder.
std::string built(const std::string& name);

struct Finished {
  int status;
  std::string output;
};

class RealNode {
 public:
  using Settings = std::vector<std::string>;

  /// The settings begin as the benchmark's service, with two workers on a free port.
  RealNode();
  /// Stops the node, and fails the test unless that goes cleanly and the sanitizers were silent.
  void finish();

  std::vector<std::string> command(const std::string& name, const Settings& settings = {}) const;
  Finished gyre(const std::string& name, const Settings& settings = {},
                const std::function<void()>& prepare = {}) const;

  /// Fails the test unless the command succeeds. Returns its output.
  std::string succeed(const std::string& name, const Settings& settings = {}) const;

  /// Runs the node, and waits until it serves.
  void start(const Settings& settings = {}, const std::function<void()>& prepare = {});

  std::optional<node::Status> try_status() const;
  node::Status status() const { return try_status().value(); }
  pid_t worker_pid(unsigned index) const { return status().workers.at(index).pid; }
  void wait_for_log(std::string_view text) const;
  void wait_for_replacement(unsigned index, pid_t old) const;
  /// The master and its workers.
  std::vector<pid_t> processes() const;
  /// Kills them all, as a loss of power would.
  void crash();

  Client connect() const { return Client(address); }
  Client connect_from(const std::string& host) const;
  Reply get(std::string_view target) const { return connect().get(target); }
  /// For the benchmark's service: a connection that this worker holds.
  Client connect_to_worker(pid_t worker) const;
  /// For the benchmark's service: whichever worker is asked, a key has one count.
  void expect_one_owner_for_each_key() const;

  TemporaryFolder folder;
  std::string file;
  std::optional<Process> master;
  net::Address address;
};

}  // namespace gyre::testing
