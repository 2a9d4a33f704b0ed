#include "redis/subscriber.hpp"

#include <algorithm>

#include <gyre/core/combine.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/core/permits.hpp>

namespace gyre::redis {
namespace {

constexpr std::size_t most_waiting_bytes = std::size_t{64} << 20;

// A channel is kept for this long, so that a swap's new code takes it over with no gap.
constexpr Duration time_to_unsubscribe{100};

std::size_t size_of(const Message& message) {
  return sizeof message + message.channel.size() + message.payload.size();
}

}  // namespace

class Subscriber::Member {
 public:
  Member(Subscriber& owner, std::vector<Name> its_names)
      : names(std::move(its_names)), owner_(owner) {
    for (const Name& name : names) {
      Channel& channel = owner.channels_[name];
      channel.members.insert(this);
      owner.request(name, channel);
    }
  }
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member() {
    for (const Name& name : names) {
      owner_.channels_.at(name).members.erase(this);
    }
    if (!owner_.is_set()) {
      owner_.loop_.set_timer(owner_, time_to_unsubscribe);
    }
  }

  void deliver(const std::string& channel, const std::string& payload) {
    if (bytes_ >= most_waiting_bytes) {
      fail({Code::overloaded, "a Redis subscription has fallen 64 MiB behind"});
    }
    if (!failure) {
      bytes_ += size_of(waiting_.emplace_back(channel, payload, std::exchange(has_gap, false)));
      readers_.wake_all();
    }
  }

  void fail(const gyre::Error& error) {
    failure = error;
    readers_.wake_all();
  }

  Step<Message> next() {
    while (waiting_.empty()) {
      if (failure) {
        throw *failure;
      }
      WaitQueue::Place place(readers_);
      co_await place;
      gyre::detail::throw_if_cancelled();
    }
    bytes_ -= size_of(waiting_.front());
    Message message = std::move(waiting_.front());
    waiting_.pop_front();
    co_return message;
  }

  std::vector<Name> names;
  bool has_gap = false;
  std::optional<gyre::Error> failure;

 private:
  Subscriber& owner_;
  std::deque<Message> waiting_;
  std::size_t bytes_ = 0;
  WaitQueue readers_;
};

Step<Message> Subscription::next() const {
  return static_cast<Subscriber::Member*>(member_.get())->next();
}

Subscriber::Subscriber(Loop& loop, Dial dial, Duration timeout)
    : loop_(loop), dial_(std::move(dial)), timeout_(timeout), work_(loop) {}

Subscriber::~Subscriber() = default;

Step<Subscription> Subscriber::subscribe(std::vector<std::string> names, bool are_patterns) {
  std::vector<Name> keys;
  keys.reserve(names.size());
  for (std::string& name : names) {
    keys.emplace_back(are_patterns, std::move(name));
  }
  auto* member = new Member(*this, std::move(keys));
  Subscription subscription{Erased(member)};
  if (work_.size() == 0) {
    work_.adopt(stay_connected());
  }
  try {
    co_await timeout(timeout_, until_confirmed(*member));
  } catch (const gyre::Error&) {
    gyre::detail::throw_if_cancelled();
    throw gyre::Error(Code::unavailable, "cannot subscribe: " + last_failure_);
  }
  if (member->failure) {
    throw *member->failure;
  }
  member->has_gap = false;
  co_return subscription;
}

Step<> Subscriber::until_confirmed(Member& member) {
  const auto is_confirmed = [&](const Name& name) {
    const std::uint64_t number = channels_.at(name).request;
    return number != 0 && number <= answered_;
  };
  while (!member.failure && !std::ranges::all_of(member.names, is_confirmed)) {
    WaitQueue::Place place(confirming_);
    co_await place;
  }
}

// Each request is for one channel, so it has one answer.
std::uint64_t Subscriber::send(std::initializer_list<std::string_view> words) {
  if (!pipe_ || !pipe_->socket().is_open()) {
    return 0;
  }
  pipe_->post(to_request(words));
  return ++sent_;
}

void Subscriber::request(const Name& name, Channel& channel) {
  if (channel.request == 0) {
    channel.request = send({name.first ? "PSUBSCRIBE" : "SUBSCRIBE", name.second});
  }
}

void Subscriber::on_timer() {
  std::erase_if(channels_, [this](const auto& entry) {
    const auto& [name, channel] = entry;
    if (channel.members.empty() && channel.request != 0) {
      send({name.first ? "PUNSUBSCRIBE" : "UNSUBSCRIBE", name.second});
    }
    return channel.members.empty();
  });
  if (channels_.empty()) {
    work_.destroy_all();
    pipe_.reset();
  }
}

Step<> Subscriber::stay_connected() {
  for (Backoff backoff = fresh_backoff;;) {
    try {
      pipe_ = pipe_on(co_await dial_());
      backoff.reset();
      sent_ = answered_ = 0;
      for (auto& [name, channel] : channels_) {
        request(name, channel);
      }
      co_await listen();
    } catch (const gyre::Error& error) {
      last_failure_ = error.message();
    }
    pipe_.reset();
    for (auto& [name, channel] : channels_) {
      channel.request = 0;
      for (Member* member : channel.members) {
        member->has_gap = true;
      }
    }
    co_await backoff.pause();
  }
}

// Silence may mean that there are no messages, so the server is asked before it is given up.
Step<> Subscriber::listen() {
  for (bool was_silent = false;;) {
    try {
      const std::optional<Value> push =
          co_await timeout(timeout_ / 2 + Duration(1), pipe_->receive());
      if (!push) {
        throw gyre::Error(Code::unavailable, "the server closed the connection");
      }
      take(*push);
      was_silent = false;
    } catch (const gyre::Error& error) {
      if (error.code() != Code::deadline_exceeded || std::exchange(was_silent, true)) {
        throw;
      }
      send({"PING"});
    }
  }
}

void Subscriber::take(const Value& push) {
  const std::vector<Value>& words = push.items;
  const bool is_by_pattern = words.size() == 4 && words[0].text == "pmessage";
  if (is_by_pattern || (words.size() == 3 && words[0].text == "message")) {
    if (const auto found = channels_.find({is_by_pattern, words[1].text});
        found != channels_.end()) {
      for (Member* member : found->second.members) {
        member->deliver(words[words.size() - 2].text, words.back().text);
      }
    }
    return;
  }
  ++answered_;
  confirming_.wake_all();
  if (push.kind != Value::Kind::error) {
    return;
  }
  for (auto& [name, channel] : channels_) {
    if (channel.request == answered_) {
      channel.request = 0;
      for (Member* member : channel.members) {
        member->fail(Error(push.text));
      }
    }
  }
}

}  // namespace gyre::redis
