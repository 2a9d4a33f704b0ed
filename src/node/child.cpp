#include "node/child.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include <gyre/core/error.hpp>
#include <gyre/reflect/json.hpp>

#include "node/worker_process.hpp"

namespace gyre::node {
namespace {

using Kind = ChannelMessage::Kind;

constexpr std::uint64_t most_unread_sockets = 2048;
constexpr Duration longest_healthy_lag{100};

// By posix_spawn, since a forked child would share this process's ring. The signals that the master
// has blocked stay blocked, so none can end a worker before it is listening for them.
pid_t spawn_worker(int channel, unsigned index) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, worker_channel);
  posix_spawn_file_actions_addclosefrom_np(&actions, worker_channel + 1);

  std::array<std::string, 3> words{"gyre", "worker", std::to_string(index)};
  std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw system_failure("cannot start a worker", error);
  }
  return pid;
}

std::string describe_exit(int status) {
  if (WIFSIGNALED(status)) {
    return fmt::format("killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  }
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace

Child::~Child() {
  if (pid_ != 0) {
    ::kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
}

void Child::spawn(const Launch& launch, std::span<const int> descriptors) {
  spawned_at_ = loop_.read_clock();
  std::array<int, 2> ends{};
  check_system_call(
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()),
      "cannot make a channel for a worker");
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  if (!send_message(ours.number(), Kind::launch, to_json(launch), descriptors)) {
    throw system_failure("cannot launch a worker", errno);
  }
  pid_ = spawn_worker(theirs.number(), index_);
  state_ = State::starting;
  ++spawn_count_;
  silent_periods_ = 0;
  channel_.emplace(loop_, std::move(ours), [this](Readiness) {
    if (read_channel()) {
      channel_->expect(Readiness::readable);
    }
    on_news_(*this);
  });
  channel_->expect(Readiness::readable);
}

bool Child::read_channel() {
  while (const std::optional<ChannelMessage> message = receive_message(channel_->descriptor())) {
    silent_periods_ = 0;
    if (message->kind == Kind::end) {
      is_channel_full_ = true;
      return false;
    }
    if (message->kind == Kind::report) {
      const std::uint64_t received = report_.received;
      report_ = from_json<Report>(message->text);
      is_channel_full_ = false;
      unread_since_ = report_.received != received ? loop_.now() : unread_since_;
    } else if (message->kind == Kind::ready && state_ == State::starting) {
      ready_ = from_json<Ready>(message->text);
      state_ = State::ready;
    } else if (message->kind == Kind::closed) {
      for (const ClientKey key : from_text<ClientKey>(message->text)) {
        clients_.remove(key);
      }
    } else if (message->kind == Kind::failure) {
      failure_ = message->text;
    }
  }
  return true;
}

void Child::start_serving() {
  send_message(channel_->descriptor(), Kind::start);
  state_ = State::serving;
}

void Child::update_certificates(const Descriptor& file, unsigned version) {
  if (state_ == State::serving && version != certificates_version_ &&
      send_message(channel_->descriptor(), Kind::certificates, {}, std::array{file.number()})) {
    certificates_version_ = version;
  }
}

void Child::drain() {
  if (state_ != State::down) {
    shutdown(channel_->descriptor(), SHUT_WR);
    state_ = State::draining;
  }
}

void Child::kill(std::string reason) {
  if (pid_ != 0) {
    ::kill(pid_, SIGKILL);
    failure_ = std::move(reason);
    is_channel_full_ = true;
  }
}

std::optional<std::string> Child::reap() {
  int status = 0;
  if (pid_ == 0 || waitpid(pid_, &status, WNOHANG) != pid_) {
    return std::nullopt;
  }
  read_channel();
  std::string how = std::exchange(failure_, {});
  if (how.empty()) {
    how = describe_exit(status);
    if (state_ == State::starting) {
      how = fmt::format(
          "a worker {} while it loaded the modules; look for a fault in gyre_module "
          "or in a static initialiser",
          how.empty() ? "exited" : (WIFSIGNALED(status) ? "was " : "") + how);
    }
  }
  channel_.reset();
  state_ = State::down;
  pid_ = 0;
  report_ = {};
  passed_ = 0;
  clients_ = {};
  return how;
}

bool Child::can_take_connections() const {
  return state_ == State::serving && !is_channel_full_ &&
         passed_ - report_.received < most_unread_sockets;
}

bool Child::is_lagging() const {
  return passed_ != report_.received && loop_.now() - unread_since_ > longest_healthy_lag;
}

bool Child::pass(std::span<const Arrival> arrivals) {
  std::vector<int> sockets;
  std::vector<Label> labels;
  for (const Arrival& arrival : arrivals) {
    sockets.push_back(arrival.socket.number());
    labels.push_back(arrival.label);
  }
  if (!send_message(channel_->descriptor(), Kind::connections, as_text<Label>(labels), sockets)) {
    is_channel_full_ = true;  // until its next report
    return false;
  }
  if (passed_ == report_.received) {
    unread_since_ = loop_.now();
  }
  passed_ += sockets.size();
  for (const Label& label : labels) {
    clients_.add(label.client);
  }
  return true;
}

}  // namespace gyre::node
