#include <fmt/core.h>

#include <map>

#include <gyre/core/semaphore.hpp>
#include <gyre/core/wait_queue.hpp>
#include <gyre/net/command_client.hpp>

namespace gyre::net {

class CommandClient::State final : private PipeEvents {
 public:
  explicit State(CommandPipe given) : pipe(std::move(given)) {
    pipe.always_read();
    pipe.set_events(this);
  }

  Step<std::string> exchange(Command request) {
    // Only the first in line waits for room, so that a reply wakes one caller.
    for (const Mutex::Guard first = co_await line_.lock();
         !end_reason && (pipe.is_congested() || calls_.size() >= most_calls);) {
      WaitQueue::Place place(senders_);
      co_await place;
    }
    if (end_reason) {
      throw Error(Code::unavailable, *end_reason);
    }
    const std::uint64_t sequence = ++last_sequence_;
    request.id = id_of(sequence);
    pipe.post(request);
    Call call(calls_[sequence]);
    std::string reason;
    try {
      co_await call.answered;
      reason = end_reason.value_or("");
    } catch (const Error& cancellation) {
      reason = cancellation.message();
    }
    if (!call.reply) {
      throw Error(Code::outcome_unknown,
                  fmt::format("no reply to the command {}: {}", request.name, reason));
    }
    if (call.reply->code != Code::ok) {
      throw Error(call.reply->code, std::move(call.reply->payload));
    }
    co_return std::move(call.reply->payload);
  }

  CommandPipe pipe;
  std::optional<std::string> end_reason;

 private:
  static constexpr std::size_t most_calls = 65'536;

  /// When it goes, its entry stays, so that a late reply is not taken for the next call's.
  struct Call {
    explicit Call(Call*& place) : entry(&place) { place = this; }
    Call(const Call&) = delete;
    ~Call() {
      if (entry != nullptr) {
        *entry = nullptr;
      }
    }

    Call** entry;
    Wait answered;
    std::optional<Command> reply;
  };

  // Ids fit 32 bits, and are never 0.
  static std::uint64_t id_of(std::uint64_t sequence) { return ((sequence - 1) % UINT32_MAX) + 1; }

  static void answer(Call* call, std::optional<Command> reply) {
    if (call != nullptr) {
      call->entry = nullptr;
      call->reply = std::move(reply);
      call->answered.wake();
    }
  }

  void on_message() override {
    Command reply = pipe.take();
    const std::uint64_t age = (id_of(last_sequence_) + UINT32_MAX - reply.id) % UINT32_MAX;
    const auto found = reply.id == 0 ? calls_.begin() : calls_.find(last_sequence_ - age);
    if (found == calls_.end()) {
      throw Error(Code::unavailable, "the server has sent a reply that nothing asked for");
    }
    answer(found->second, std::move(reply));
    calls_.erase(found);
    senders_.wake_all();
  }

  void on_drained() override { senders_.wake_all(); }

  void on_end() override {
    try {
      pipe.check();
      end_reason = "the server has closed the connection";
    } catch (const Error& error) {
      end_reason = error.message();
    }
    for (const auto& [sequence, call] : std::exchange(calls_, {})) {
      answer(call, std::nullopt);
    }
    senders_.wake_all();
  }

  std::uint64_t last_sequence_ = 0;
  std::map<std::uint64_t, Call*> calls_;
  Mutex line_;
  WaitQueue senders_;
};

CommandClient::CommandClient(CommandPipe pipe) : state_(std::make_unique<State>(std::move(pipe))) {}
CommandClient::CommandClient(CommandClient&& other) noexcept = default;
CommandClient::~CommandClient() = default;

CommandPipe& CommandClient::pipe() {
  return state_->pipe;
}

bool CommandClient::is_reusable() const {
  return !state_->end_reason && state_->pipe.socket().is_open();
}

Step<std::string> CommandClient::exchange(Command request) {
  return state_->exchange(std::move(request));
}

void CommandClient::read_reply(const reflect::Type& type, void* reply, std::string_view json) {
  try {
    reflect::read_json(type, reply, json);
  } catch (const Error& error) {
    throw Error(Code::internal, "a command's reply does not fit: " + error.message());
  }
}

}  // namespace gyre::net
