// The folder `gyre.run` inside state_dir, which only its owner can enter. It holds what lasts as
// long as one master: the lock, the sockets, and the copies of the modules and Snapshots.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include <gyre/core/descriptor.hpp>
#include <gyre/net/address.hpp>

namespace gyre::node {

class RunFolder {
 public:
  static std::string path_in(const std::string& state_dir);

  /// For a master: creates, locks and empties the folder. Throws if another master has it.
  static RunFolder claim(const std::string& state_dir);

  /// For a command. Nothing if there is no such folder.
  static std::optional<RunFolder> find(const std::string& state_dir);

  /// For a worker, from the descriptor that `share` gave its master.
  RunFolder(Descriptor folder, std::string path, pid_t master)
      : folder_(std::move(folder)), path_(std::move(path)), master_(master) {}

  const std::string& path() const { return path_; }

  int descriptor() const { return folder_.number(); }

  /// A descriptor of the folder that does not carry the lock.
  Descriptor share() const;

  net::Address control_socket() const { return socket_named("control.sock"); }

  /// With no file in its way. The ring of the master before an exec may still hold the old socket.
  net::Address fresh_control_socket() const;

  /// Named for the master too, so that the workers of one that has died cannot reach its heir's.
  net::Address peer_socket(std::uint64_t worker) const;
  net::Address fresh_peer_socket(std::uint64_t worker) const;
  /// No name is used twice, since the loader would take it for the file that it has already.
  std::string module_copy(unsigned version, std::size_t index, const std::string& original) const;
  std::string snapshot_copy(unsigned version, const std::string& name) const;
  /// The original's file name, if the path is that of a module's copy.
  std::optional<std::string> module_name(std::string_view path) const;
  void remove_copies_but(unsigned version) const;

  /// Blocks until no master has the folder.
  void wait_until_unclaimed() const;

  /// Removes every file.
  void clear() const;

 private:
  /// A socket's path may have only 107 bytes, however deep state_dir is.
  std::string short_path(const std::string& name) const;
  net::Address socket_named(const std::string& name) const {
    return net::Address::parse("unix:" + short_path(name));
  }

  Descriptor folder_;
  std::string path_;
  pid_t master_;
};

}  // namespace gyre::node
