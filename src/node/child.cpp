#include "node/child.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include <gyre/core/error.hpp>
#include <gyre/reflect/json.hpp>

#include "core/duplicate.hpp"
#include "node/memory_file.hpp"
#include "node/own_program.hpp"
#include "reflect/state.hpp"

namespace gyre::node {
namespace {

using Kind = ChannelMessage::Kind;

constexpr std::uint64_t most_unread_sockets = 2048;
constexpr Duration longest_healthy_lag{100};

constexpr Duration shortest_healthy_life{1000};
constexpr unsigned early_deaths_without_delay = 3;
constexpr Duration first_delay{100};
constexpr Duration longest_delay{5000};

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

void Child::spawn(const std::string& program, const Launch& launch, std::vector<int> descriptors) {
  spawned_at_ = loop_.read_clock();
  started_at_ = WallClock::now();
  std::shared_ptr<const Vitals> vitals;
  if (!launch.is_trial) {
    vitals = std::make_shared<const Vitals>(Vitals::create_file());
    descriptors.insert(descriptors.begin() + Launch::vitals, vitals->file().number());
  }
  Spawned spawned =
      spawn_with_channel(program, {"worker", std::to_string(index_)}, to_json(launch), descriptors);
  pid_ = spawned.pid;
  vitals_ = std::move(vitals);
  state_ = State::starting;
  ++spawn_count_;
  is_inherited_ = false;
  silent_periods_ = 0;
  open_channel(std::move(spawned.channel));
}

void Child::open_channel(Descriptor socket) {
  channel_.emplace(loop_, std::move(socket), std::bind_front(&Child::take, this),
                   [this] { hooks_.on_messages(*this); });
}

Child::Saved Child::save() const {
  return {index_,
          id_,
          pid_,
          channel_->descriptor(),
          vitals_->file().number(),
          started_at_,
          spawn_count_,
          ready_,
          report_,
          passed_,
          clients_};
}

void Child::restore(Saved saved) {
  pid_ = saved.pid;
  is_inherited_ = true;
  vitals_ = std::make_shared<const Vitals>(Descriptor(saved.vitals));
  started_at_ = saved.started_at;
  spawn_count_ = saved.spawn_count;
  ready_ = std::move(saved.ready);
  report_ = saved.report;
  passed_ = saved.passed;
  clients_ = std::move(saved.clients);
  state_ = State::serving;
  open_channel(Descriptor(saved.channel));
}

void Child::take(ChannelMessage& message) {
  silent_periods_ = 0;
  if (message.kind == Kind::end) {
    is_channel_full_ = true;
  } else if (message.kind == Kind::report) {
    const std::uint64_t received = report_.received;
    report_ = from_json<Report>(message.text);
    is_channel_full_ = false;
    unread_since_ = report_.received != received ? loop_.now() : unread_since_;
  } else if (message.kind == Kind::ready && !message.descriptors.empty()) {
    ready_ = from_json<Ready>(message.text);
    manifest_ = read_memory_file(message.descriptors[0]);
    state_ = state_ == State::starting ? State::ready : state_;
  } else if (message.kind == Kind::closed) {
    for (const ClientKey key : from_text<ClientKey>(message.text)) {
      clients_.remove(key);
    }
  } else if (message.kind == Kind::answer) {
    Answer answer{};
    reflect::read_state(reflect::type_of<Answer>(), &answer, message.text);
    if (answer.serial == last_serial_) {
      answer_ = std::move(answer);
      owes_answer_ = false;
    }
  } else if (message.kind == Kind::departure) {
    const Label label = from_text<Label>(message.text).at(0);
    if (message.descriptors.size() == (label.has_unread ? 2 : 1)) {
      message.descriptors.resize(2);
      hooks_.on_departure(
          {std::move(message.descriptors[0]), label, std::move(message.descriptors[1])});
    }
  } else if (message.kind == Kind::news && !message.descriptors.empty()) {
    hooks_.on_news(*this, read_value<News>(message.descriptors[0]));
  } else if (message.kind == Kind::inspection && !message.descriptors.empty()) {
    inspection_ = read_value<Inspection>(message.descriptors[0]);
  } else if (message.kind == Kind::failure) {
    failure_ = message.text;
  }
}

void Child::start_serving() {
  channel_->send({Kind::start});
  state_ = State::serving;
}

void Child::order(Order order, const Descriptor* file) {
  answer_.reset();
  owes_answer_ = pid_ != 0;
  if (owes_answer_) {
    order.serial = ++last_serial_;
    tell(Kind::order, to_json(order), file);
  }
}

void Child::tell(Kind kind, std::string text, const Descriptor* file) {
  if (pid_ != 0) {
    ChannelMessage message{kind, std::move(text)};
    if (file != nullptr) {
      message.descriptors.push_back(duplicate(*file));
    }
    channel_->send(std::move(message));
  }
}

void Child::ask_for_inspection() {
  inspection_ = {};
  tell(Kind::inspect, "");
}

void Child::drain() {
  if (state_ != State::down) {
    tell(Kind::drain, "");
    state_ = State::draining;
  }
}

Duration Child::schedule_restart() {
  early_deaths_ = loop_.now() - spawned_at_ < shortest_healthy_life ? early_deaths_ + 1 : 0;
  Duration delay{0};
  if (early_deaths_ > early_deaths_without_delay) {
    const unsigned doublings = std::min(early_deaths_ - early_deaths_without_delay - 1, 16U);
    delay = std::min(first_delay * (1 << doublings), longest_delay);
  }
  loop_.set_timer(*this, delay);
  return delay;
}

void Child::kill(std::string reason) {
  if (pid_ != 0) {
    ::kill(pid_, SIGKILL);
    failure_ = std::move(reason);
    is_channel_full_ = true;
  }
}

std::optional<Child::Exit> Child::reap() {
  int status = 0;
  if (pid_ == 0 || waitpid(pid_, &status, WNOHANG) != pid_) {
    return std::nullopt;
  }
  while (channel_->read()) {
  }
  const bool is_own_fault =
      !failure_.empty() || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL;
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
  if (vitals_) {
    hooks_.on_gone(*this);
  }
  vitals_.reset();
  channel_.reset();
  state_ = State::down;
  pid_ = 0;
  report_ = {};
  passed_ = 0;
  clients_ = {};
  owes_answer_ = false;
  return Exit{std::move(how), is_own_fault};
}

bool Child::can_take_connections() const {
  return state_ == State::serving && !is_channel_full_ &&
         passed_ - report_.received < most_unread_sockets;
}

bool Child::is_lagging() const {
  return passed_ != report_.received && loop_.now() - unread_since_ > longest_healthy_lag;
}

bool Child::pass_link(const Descriptor& socket) {
  return channel_->try_send(Kind::link, "", std::array{socket.number()});
}

bool Child::pass(std::span<const Arrival> arrivals) {
  std::vector<int> sockets;
  std::vector<Label> labels;
  for (const Arrival& arrival : arrivals) {
    sockets.push_back(arrival.socket.number());
    labels.push_back(arrival.label);
  }
  for (const Arrival& arrival : arrivals) {
    if (arrival.unread) {
      sockets.push_back(arrival.unread.number());
    }
  }
  if (!channel_->try_send(Kind::connections, as_text<Label>(labels), sockets)) {
    is_channel_full_ = true;  // until its next report
    return false;
  }
  if (passed_ == report_.received) {
    unread_since_ = loop_.now();
  }
  passed_ += arrivals.size();
  for (const Label& label : labels) {
    clients_.add(label.client);
  }
  return true;
}

}  // namespace gyre::node
