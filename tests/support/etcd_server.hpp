// A real etcd on loopback, in a folder of its own. It elects a leader in tenths of a second, and
// grants leases from one second up.
#pragma once

#include <memory>

#include <gyre/net/tls.hpp>

#include "support/stores.hpp"

namespace gyre::testing {

struct EtcdServerOptions {
  /// Serves https with this pair.
  std::optional<net::KeyPair> tls = {};
  /// Clients have to show a certificate from this authority, which has issued `tls` too. With
  /// `user`, neither may have a common name.
  std::optional<Path> client_ca = {};
  /// Turns logins on. The user may read and write only the keys under `prefix`.
  std::optional<std::string> user = {};
  std::string password = "open sesame";
  std::string prefix = "/";
  /// More of etcd's flags.
  std::vector<std::string> flags = {};
};

class EtcdServer {
 public:
  explicit EtcdServer(EtcdServerOptions options = {});
  ~EtcdServer() { kill(); }

  /// Returns once it serves, which for a member of a cluster takes a quorum.
  void start();
  void kill() { process.reset(); }
  /// Kills it, and removes all that it has stored.
  void wipe();

  /// `other_port` is for a relay.
  std::string url(std::uint16_t other_port = 0) const;

  /// Calls the gateway by curl, as root, and gives the reply: `post("kv/compaction", json)`.
  std::string post(const std::string& path, const std::string& json) const;
  void put(const std::string& key, const std::string& value) const;
  void erase(const std::string& key) const;
  std::optional<std::string> get(const std::string& key) const;
  /// Drops all history.
  void compact() const;
  bool is_leader() const;
  /// It moves with each write, even one whose conditions fail.
  std::string applied_index() const;

  const std::uint16_t port = free_port();
  std::optional<Process> process;

 private:
  friend class EtcdCluster;
  struct Unstarted {};

  EtcdServer(EtcdServerOptions options, Unstarted);

  std::string peer_url() const;
  void launch();
  void wait_until_serving(const std::string& whom);
  void turn_logins_on();
  std::string curl(const std::string& path, const std::string& json,
                   const std::string& token) const;

  EtcdServerOptions options_;
  TemporaryFolder folder_;
  const std::uint16_t peer_port_ = free_port();
  /// Each member's name and peer URL.
  std::string members_;
  bool has_logins_ = false;
};

/// Three members.
class EtcdCluster {
 public:
  /// `flags` are more of etcd's, and override those of the same name.
  explicit EtcdCluster(const std::vector<std::string>& flags = {});

  EtcdServer& operator[](std::size_t index) { return *members_.at(index); }
  std::vector<std::string> urls() const;
  /// Waits until there is one.
  std::size_t leader() const;

 private:
  std::vector<std::unique_ptr<EtcdServer>> members_;
};

}  // namespace gyre::testing
