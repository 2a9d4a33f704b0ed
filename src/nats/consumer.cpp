// Pulls a group's messages into one worker, no faster than its Cmd takes them.
#include <fmt/core.h>

#include <deque>

#include <gyre/core/combine.hpp>
#include <gyre/core/permits.hpp>
#include <gyre/observe/log.hpp>

#include "app/runtime.hpp"
#include "app/version.hpp"
#include "core/backoff.hpp"
#include "nats/handling.hpp"

namespace gyre::nats {
namespace {

using namespace std::chrono_literals;
using gyre::detail::at_once;

constexpr std::size_t most_in_pull = 4096;
constexpr std::size_t most_bytes_waiting = std::size_t{16} << 20;

// It has three parts, which run side by side: one keeps a pull open, one starts runs, and a timer
// tells the server that what is held is still being worked on.
class Consumer final : private Timer {
 public:
  explicit Consumer(ConsumerPlan plan)
      : plan_(std::move(plan)),
        loop_(plan_.version.runtime().loop()),
        line_(plan_.stream.line()),
        name_(plan_.stream.consumer_of(*plan_.options.group)) {}

  /// Until `stop`, and then until it has handled all that it holds.
  Step<> serve() {
    Scope runs;
    on_timer();
    {
      Scope pulling;
      pulling.adopt(keep_pulling());
      while (!is_stopping_) {
        dispatch(runs);
        co_await at_once(await_news());
      }
    }
    if (pull_) {
      pull_->unsubscribe();
      co_await line_.flush();
      pull_.reset();
    }
    for (dispatch(runs); running_ > 0; dispatch(runs)) {
      co_await at_once(await_news());
    }
    cancel_timer();
    co_await line_.flush();
  }

  void stop() {
    is_stopping_ = true;
    news_.wake_all();
  }

  /// For when `serve` has been cut short. What it holds goes to others after `ack_wait`.
  void abandon() {
    cancel_timer();
    pull_.reset();
    waiting_.clear();
  }

 private:
  struct Pull final : Line::Inbox {
    explicit Pull(Consumer& its_owner) : Inbox(its_owner.line_), owner(its_owner) {}

    // A 408 says that it has expired, and a 409 may say that it has had its fill of bytes.
    void on_message(const Utterance& message) override {
      if (std::unique_ptr<Parcel> parcel = Parcel::from(message)) {
        owed -= owed > 0 ? 1 : 0;
        has_yielded = true;
        owner.hold(std::move(parcel));
      } else {
        owed = 0;
        refusal =
            message.status == 408 || (message.status == 409 && has_yielded) ? 0 : message.status;
      }
      owner.news_.wake_all();
    }
    void on_lost() override { owner.news_.wake_all(); }

    Consumer& owner;
    std::size_t owed = 0;
    bool has_yielded = false;
    int refusal = 0;
  };

  Step<> await_news() {
    WaitQueue::Place place(news_);
    co_await place;
  }

  Step<> keep_pulling() {
    const Duration limit = plan_.stream.options().timeout;
    for (Backoff backoff(10ms, 2s);;) {
      try {
        co_await timeout(limit, plan_.stream.prepare_consumer(name_, plan_.options.ack_wait));
        for (pull_.emplace(*this);; backoff.reset()) {
          while (pull_->is_open() && room() == 0) {
            co_await at_once(await_news());
          }
          co_await timeout(2 * limit, pull_once(limit));
          trouble_.clear();
        }
      } catch (const Error& error) {
        gyre::detail::throw_if_cancelled();
        const std::string& cause =
            error.code() == Code::deadline_exceeded ? line_.trouble() : error.message();
        if (std::exchange(trouble_, cause) != cause) {
          log::warning("a consumer waits for its queue",
                       {{"consumer", plan_.cmd.route}, {"error", cause}});
        }
      }
      pull_.reset();
      co_await backoff.pause();
    }
  }

  Step<> pull_once(Duration expiry) {
    pull_->owed = std::min(room(), most_in_pull);
    pull_->has_yielded = false;
    line_.post({fmt::format("$JS.API.CONSUMER.MSG.NEXT.{}.{}", plan_.stream.name(), name_),
                fmt::format(R"({{"batch":{},"max_bytes":{},"expires":{}}})", pull_->owed,
                            std::max(most_bytes_waiting, 2 * line_.max_payload()),
                            std::chrono::nanoseconds(expiry).count())},
               pull_->subject());
    while (pull_->owed > 0 && pull_->is_open()) {
      co_await at_once(await_news());
    }
    if (!pull_->is_open() || pull_->refusal != 0) {
      throw Error(Code::unavailable,
                  pull_->is_open()
                      ? fmt::format("JetStream answered a pull with {}", pull_->refusal)
                      : line_.trouble());
    }
  }

  /// What the idle runs could take, less what is waiting for them.
  std::size_t room() const {
    const std::size_t idle =
        std::size_t{plan_.options.concurrency - running_} * plan_.options.batch;
    return waiting_bytes_ < most_bytes_waiting ? idle - std::min(idle, waiting_.size()) : 0;
  }

  void hold(std::unique_ptr<Parcel> parcel) {
    held_.push_back(*parcel);
    waiting_bytes_ += parcel->payload.size();
    waiting_.push_back(std::move(parcel));
  }

  // One that has been tried before runs alone, so that a bad one fails no other twice.
  void dispatch(Scope& runs) {
    const auto is_new = [](const auto& parcel) { return parcel->receipt.attempt == 1; };
    while (running_ < plan_.options.concurrency && !waiting_.empty()) {
      std::vector<std::unique_ptr<Parcel>> batch;
      do {
        waiting_bytes_ -= batch.emplace_back(std::move(waiting_.front()))->payload.size();
        waiting_.pop_front();
      } while (batch.size() < plan_.options.batch && !waiting_.empty() && is_new(batch.front()) &&
               is_new(waiting_.front()));
      ++running_;
      runs.adopt(run(std::move(batch)));
    }
  }

  Step<> run(std::vector<std::unique_ptr<Parcel>> batch) {
    co_await handle(plan_, std::move(batch));
    --running_;
    news_.wake_all();
  }

  void on_timer() override {
    for (const Parcel& parcel : held_) {
      line_.post({parcel.ack_subject, "+WPI"});
    }
    loop_.set_timer(*this, plan_.options.ack_wait / 3);
  }

  ConsumerPlan plan_;
  Loop& loop_;
  Line& line_;
  std::string name_;
  std::optional<Pull> pull_;
  List<Parcel> held_;
  std::deque<std::unique_ptr<Parcel>> waiting_;
  std::size_t waiting_bytes_ = 0;
  unsigned running_ = 0;
  bool is_stopping_ = false;
  std::string trouble_;
  WaitQueue news_;
};

Step<> serve_to_the_end(Consumer* consumer) {
  const auto abandon = [](Consumer* ended) { ended->abandon(); };
  const std::unique_ptr<Consumer, decltype(abandon)> serving(consumer);
  co_await consumer->serve();
}

// A swap or a stop cancels daemons at once, and waits for other work.
Step<> stop_when_cancelled(Version* version, Consumer* consumer) {
  const auto stop = [](Consumer* running) { running->stop(); };
  const std::unique_ptr<Consumer, decltype(stop)> serving(consumer);
  version->background().adopt(serve_to_the_end(consumer), false);
  co_await sleep(forever);
}

}  // namespace

std::string detail::route_of(std::string_view queue, const ConsumerOptions& options) {
  return options.group ? fmt::format("{}/{}", queue, *options.group) : std::string(queue);
}

void detail::add_consumer(Version& version, std::string_view queue, ConsumerOptions options) {
  const Cmd& cmd = *version.find_cmd(Cmd::as_consumer, route_of(queue, options));
  const std::string table = fmt::format(R"(consumer."{}")", cmd.route);
  version.document().read(table, reflect::type_of<ConsumerOptions>(), &options);
  options.group = options.group.value_or("gyre");
  options.batch = (cmd.needs & needs_batch) != 0 ? options.batch : 1;
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) {
      throw Error(
          Code::invalid_argument,
          fmt::format("{}: the consumer {} {}", version.document().where(table), cmd.route, rule));
    }
  };
  require(is_plain_name(*options.group), R"(needs a group of letters, digits, "_" and "-")");
  require(std::min({options.concurrency, options.batch, options.attempts}) > 0 &&
              std::min(options.backoff, options.time_limit) > 0ms,
          "needs concurrency, batch, attempts, backoff and time_limit above 0");
  require(
      options.ack_wait >= 100ms && std::max(options.ack_wait, options.longest_backoff) <= 24h * 365,
      "needs an ack_wait of 100ms or more, and that and longest_backoff within a year");
  require(cmd.input == nullptr || cmd.families.empty(), "takes its message twice");
  auto* consumer = new Consumer({version, find_stream(version, queue), cmd, std::move(options)});
  version.keep(Erased(consumer));
  version.background().adopt(stop_when_cancelled(&version, consumer), true);
}

}  // namespace gyre::nats
