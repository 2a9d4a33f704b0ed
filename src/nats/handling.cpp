#include "nats/handling.hpp"

#include <fmt/core.h>

#include <gyre/core/combine.hpp>
#include <gyre/observe/log.hpp>

#include "app/cmd_run.hpp"
#include "core/random.hpp"
#include "observe/trace_headers.hpp"
#include "reflect/wording.hpp"

namespace gyre::nats {
namespace {

constexpr unsigned last_chances = 3;

constexpr metrics::Definition outcomes{metrics::Kind::counter,
                                       "gyre_queue_messages_total",
                                       "What has become of the messages that consumers were given.",
                                       {"consumer", "outcome"}};

struct QueueExchange final : Exchange {
  void read_input(const reflect::Type& type, void* object) override {
    detail::read_message(*this, 0, type, object);
  }
  void reply_value(const reflect::Type& /*type*/, const void* /*value*/) override {}
  void reply_text(std::string_view /*text*/) override {}
  void reply_done() override {}
  void reply_absent() override {}

  std::vector<Parcel*> parcels;
  std::size_t rejected = 0;
};

// The client's other faults, such as `not_found`, may pass.
bool is_about_content(Code code) {
  return code == Code::invalid_argument || code == Code::unprocessable || code == Code::too_large ||
         code == Code::unsupported_format;
}

Step<> call(const Cmd& cmd, Exchange& exchange) {
  if (cmd.run != nullptr) {
    cmd.run(cmd.callable, exchange);
  } else {
    co_await cmd.start(cmd.callable, exchange);
  }
}

Step<std::optional<Error>> run_cmd(const ConsumerPlan& plan, QueueExchange& exchange) {
  const Parcel& first = *exchange.parcels.front();
  const std::optional<TraceContext> parent =
      trace::read_headers(first.traceparent, first.tracestate);
  CmdRun run(Context::current().inherited().activity);
  run.begin(plan.cmd, parent && exchange.parcels.size() == 1 ? &*parent : nullptr);
  try {
    co_await timeout(plan.options.time_limit, call(plan.cmd, exchange));
  } catch (...) {
    Error error = to_error(std::current_exception());
    run.count_failure(error);
    run.log_failure(error);
    co_return error;
  }
  co_return std::nullopt;
}

void count(const ConsumerPlan& plan, std::string_view outcome, std::size_t amount = 1) {
  metrics::series(CmdMeter::of(plan.cmd).loop, outcomes, {plan.cmd.route, outcome})
      .add(static_cast<double>(amount));
}

// It is then held no longer, since word of progress would cut a back-off short.
void answer(const ConsumerPlan& plan, Parcel& parcel, std::string_view word) {
  plan.stream.line().post({parcel.ack_subject, word});
  parcel.unlink();
}

void give_back(const ConsumerPlan& plan, Parcel& parcel, Duration delay) {
  count(plan, "retried");
  answer(plan, parcel,
         fmt::format(R"(-NAK {{"delay":{}}})", std::chrono::nanoseconds(delay).count()));
}

Duration backoff_after(const ConsumerOptions& options, unsigned attempt) {
  Duration delay = options.backoff;
  for (; attempt > 1 && delay < options.longest_backoff; --attempt) {
    delay *= 2;
  }
  return std::min(delay, options.longest_backoff);
}

// The message leaves its queue only once the other has it.
Step<> bury(const ConsumerPlan& plan, Parcel& parcel) {
  constexpr std::size_t longest_reason = 100;
  const Error& reason = *parcel.rejection;
  try {
    co_await plan.stream.bury(
        parcel.payload, fmt::format("{}-{}", *plan.options.group, parcel.stamp),
        fmt::format("Gyre-Group: {}\r\nGyre-Attempts: {}\r\nGyre-Error: {}\r\n",
                    *plan.options.group, parcel.receipt.attempt,
                    reflect::excerpt(reason.message(), longest_reason)));
  } catch (const Error& error) {
    log::error("cannot store a dead letter, so it stays in its queue",
               {{"consumer", plan.cmd.route}, {"error", error.message()}});
    give_back(plan, parcel, backoff_after(plan.options, parcel.receipt.attempt));
    co_return;
  }
  answer(plan, parcel, "+ACK");
  count(plan, "dead");
  log::error("a message has become a dead letter", {{"consumer", plan.cmd.route},
                                                    {"id", parcel.receipt.id},
                                                    {"attempts", parcel.receipt.attempt},
                                                    {"error", reason.message()}});
}

// A batch's failure is not held against any one of its messages, which next come singly.
void judge(const ConsumerPlan& plan, const QueueExchange& exchange,
           const std::optional<Error>& failure) {
  const bool is_stopped = Context::current().is_cancelled();
  const bool is_alone = exchange.parcels.size() - exchange.rejected == 1;
  for (Parcel* parcel : exchange.parcels) {
    const unsigned attempt = parcel->receipt.attempt;
    if (parcel->rejection) {
      continue;
    }
    if (!failure) {
      answer(plan, *parcel, "+ACK");
    } else if (!is_stopped && is_alone &&
               (is_about_content(failure->code()) || attempt >= plan.options.attempts)) {
      parcel->rejection = failure;
    } else {
      give_back(plan, *parcel,
                is_stopped ? Duration::zero() : backoff_after(plan.options, attempt));
    }
  }
  count(plan, "done", failure ? 0 : exchange.parcels.size() - exchange.rejected);
}

}  // namespace

// A message gets one attempt beyond the limit, since the last may have been in a batch, or cut
// short by a stop. More than that means that its workers have died, and all that they held has come
// back together each time. So each is put off for a random time before each of its last chances,
// which parts the others from the one that is the cause.

Step<> handle(const ConsumerPlan& plan, std::vector<std::unique_ptr<Parcel>> parcels) {
  QueueExchange exchange;
  for (const auto& parcel : parcels) {
    const unsigned attempt = parcel->receipt.attempt;
    const unsigned excess = attempt - std::min(attempt, plan.options.attempts);
    if (excess > 1 + 2 * last_chances) {
      parcel->rejection.emplace(Code::internal, "its attempts have ended without an answer");
    } else if (excess > 0 && excess % 2 == 0) {
      const Duration longest = backoff_after(plan.options, attempt);
      give_back(plan, *parcel,
                Duration(1 + draw_random() % std::max<Duration::rep>(1, longest.count())));

    } else {
      exchange.parcels.push_back(parcel.get());
    }
  }
  try {
    if (!exchange.parcels.empty()) {
      judge(plan, exchange, co_await run_cmd(plan, exchange));
    }
    for (const auto& parcel : parcels) {
      if (parcel->rejection) {
        co_await bury(plan, *parcel);
      }
    }
  } catch (const Error&) {
    // Ignored: it was cancelled between two Steps, and the server sends what is left again.
  }
}

std::size_t detail::count_messages(Exchange& exchange) {
  return static_cast<QueueExchange&>(exchange).parcels.size();
}

Receipt detail::read_message(Exchange& exchange, std::size_t index, const reflect::Type& type,
                             void* value) {
  const Parcel& parcel = *static_cast<QueueExchange&>(exchange).parcels[index];
  reflect::read_json(type, value, parcel.payload);
  return parcel.receipt;
}

void detail::reject_message(Exchange& exchange, std::size_t index) {
  auto& own = static_cast<QueueExchange&>(exchange);
  own.parcels[index]->rejection = to_error(std::current_exception());
  if (++own.rejected == own.parcels.size()) {
    throw;
  }
}

}  // namespace gyre::nats
