#include "node/own_program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <gyre/core/error.hpp>

namespace gyre::node {

// By posix_spawn, since a forked child would share this process's ring. The signals that the master
// has blocked stay blocked, so none can end a worker before it is listening for them.
Spawned spawn_with_channel(const std::string& program, std::vector<std::string> words,
                           std::string_view launch, std::span<const int> descriptors) {
  std::array<int, 2> ends{};
  check_system_call(
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()),
      "cannot make a channel for a worker");
  Spawned spawned{0, Descriptor(ends[0])};
  const Descriptor theirs(ends[1]);
  if (!send_message(spawned.channel.number(), ChannelMessage::Kind::launch, launch, descriptors)) {
    throw system_failure("cannot launch a worker", errno);
  }
  words.insert(words.begin(), "gyre");
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.number(), inherited_channel);
  posix_spawn_file_actions_addclosefrom_np(&actions, inherited_channel + 1);
  const int error =
      posix_spawn(&spawned.pid, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw system_failure("cannot start a worker from " + program, error);
  }
  return spawned;
}

ChannelMessage take_launch_message() {
  fcntl(inherited_channel, F_SETFD, FD_CLOEXEC);
  std::optional<ChannelMessage> message = receive_message(inherited_channel);
  if (!message || message->kind != ChannelMessage::Kind::launch) {
    throw Error(Code::invalid_argument, "workers are started by `gyre run`");
  }
  return std::move(*message);
}

}  // namespace gyre::node
