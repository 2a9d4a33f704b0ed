// Real servers from Debian's packages, each on loopback and in a folder of its own.
#pragma once

#include <optional>

#include "support/process.hpp"

namespace gyre::testing {

std::uint16_t free_port();

/// Runs a program to its end, and gives its output. Throws if it fails.
std::string output_of(std::vector<std::string> command);

class RedisServer {
 public:
  /// `settings` are lines of redis.conf. With "sentinel" among them, it is a Sentinel.
  explicit RedisServer(const std::string& settings = "", std::uint16_t chosen_port = free_port());

  void start();
  void kill() { process.reset(); }

  std::string endpoint() const { return "127.0.0.1:" + std::to_string(port); }
  std::string url() const { return "redis://" + endpoint(); }

  /// What redis-cli prints, less the last newline.
  std::string cli(std::vector<std::string> words) const;

  const std::uint16_t port;
  std::optional<Process> process;

 private:
  TemporaryFolder folder_;
  bool is_sentinel_;
};

class NatsServer {
 public:
  explicit NatsServer(const std::string& settings = "jetstream {}");

  void start();

  const std::uint16_t port = free_port();
  std::optional<Process> process;

 private:
  TemporaryFolder folder_;
};

class SqlServer {
 public:
  enum class Kind { postgresql, mariadb };

  explicit SqlServer(Kind kind);
  ~SqlServer() { stop(); }

  void start();
  /// Without waiting for its clients.
  void stop();

  /// Makes an empty one, and gives its name.
  std::string make_database();
  /// `port` is for a relay.
  std::string url(const std::string& database, std::uint16_t other_port = 0) const;
  /// Runs a statement with the server's own client, and gives what that prints.
  std::string ask(const std::string& database, const std::string& text) const;

  const std::uint16_t port = free_port();

 private:
  Kind kind_;
  TemporaryFolder folder_;
  std::optional<Process> process_;
  int databases_ = 0;
};

}  // namespace gyre::testing
