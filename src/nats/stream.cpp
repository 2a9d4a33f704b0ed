#include "nats/stream.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <gyre/core/combine.hpp>
#include <gyre/core/permits.hpp>

#include "app/runtime.hpp"
#include "app/version.hpp"
#include "core/backoff.hpp"
#include "core/random.hpp"
#include "net/digest.hpp"
#include "observe/outcall.hpp"
#include "observe/trace_headers.hpp"

namespace gyre::nats {
namespace {

constexpr int no_responders = 503;
// For the headers of a dead letter.
constexpr std::size_t room_for_burial = 1024;
constexpr std::size_t longest_plain_id = 128;
// Messages that wait out a back-off count too, and must not hold up the rest.
constexpr int most_unacknowledged = 1'000'000;

// The numbers of JetStream's errors.
enum Fault {
  account_full = 10002,
  server_full = 10023,
  message_too_large = 10054,
  stream_name_in_use = 10058,
  stream_not_found = 10059,
  store_failed = 10077,
};

struct Refusal {
  int code;
  std::optional<int> err_code;
  std::optional<std::string> description;

  Error to_error() const {
    Code own = code == 503 ? Code::unavailable : Code::internal;
    if (err_code == message_too_large) {
      own = Code::too_large;
    } else if (err_code == account_full || err_code == server_full || err_code == store_failed) {
      own = Code::overloaded;
    }
    return {own, "JetStream answered: " + description.value_or("")};
  }
};

struct Answer {
  std::optional<Refusal> error;
  std::optional<std::uint64_t> seq;
  std::optional<bool> duplicate;
};

struct StreamConfig {
  std::string name;
  std::vector<std::string> subjects;
  std::string retention;
  std::string discard = "new";
  std::string storage = "file";
  std::int64_t max_age;
  std::int64_t max_bytes;
  std::int64_t duplicate_window;
  unsigned num_replicas;
};

struct NewConsumer {
  struct Config {
    std::string durable_name;
    std::int64_t ack_wait;
    std::string filter_subject;

    std::string ack_policy = "explicit";
    std::string deliver_policy = "all";
    int max_deliver = -1;
    int max_ack_pending = most_unacknowledged;
  };

  std::string stream_name;
  Config config;
};

// JetStream takes 0 for no limit.
std::int64_t nanoseconds_in(Duration span) {
  return later({}, span) == never ? 0 : std::chrono::nanoseconds(span).count();
}

Answer read_answer(const Line::Reply& reply) {
  try {
    return from_json<Answer>(reply.text);
  } catch (const Error& error) {
    throw Error(Code::internal, "the answer is not JetStream's: " + error.message());
  }
}

Step<Answer> call_api(Line& line, std::string subject, std::string json) {
  co_await line.open();
  const std::optional<Line::Reply> reply = co_await line.ask({subject, json});
  if (!reply || reply->status == no_responders) {
    throw Error(Code::unavailable,
                reply ? "NATS has no JetStream; start it with -js" : line.trouble());
  }
  co_return read_answer(*reply);
}

// Every message has an id, so that sending it again is safe. A header's value is one trimmed line.
std::string id_for(std::string_view once) {
  if (once.empty()) {
    return fmt::format("{:016x}{:016x}", draw_random(), draw_random());
  }
  const bool is_plain =
      once.size() <= longest_plain_id && !once.starts_with('#') &&
      std::ranges::all_of(once, [](char each) { return each > ' ' && each <= '~'; });
  return is_plain ? std::string(once) : "#" + net::to_hex(net::digest("SHA256", once));
}

}  // namespace

bool is_plain_name(std::string_view name) {
  constexpr std::size_t longest = 64;
  return !name.empty() && name.size() <= longest &&
         std::ranges::all_of(name, [](unsigned char each) {
           return std::isalnum(each) != 0 || each == '_' || each == '-';
         });
}

struct Stream::Journey {
  Place& place;
  Outgoing message;
  std::size_t room_to_spare;
  /// Whether some attempt has had no answer.
  bool is_in_doubt = false;
  std::string trouble = {};
};

Stream::Stream(Loop& loop, Options options, std::string_view queue)
    : options_(std::move(options)),
      own_{options_.stream.value_or(std::string(queue)), {}, options_.keep},
      line_(loop, options_) {
  own_.subject = options_.subject.value_or(own_.stream);
  dead_ = {own_.stream + "_dead", own_.stream + "_dead"};
  if (!is_plain_name(own_.stream)) {
    refuse(
        R"(a stream's name has up to 64 letters, digits, "_" and "-"; set stream to such a one)");
  }
  std::string words = own_.subject;
  std::ranges::replace(words, '.', '_');
  if (!is_plain_name(words) || ("." + own_.subject + ".").contains("..")) {
    refuse(
        R"(a subject is words with dots between them, such as "shop.orders", and has no wildcard)");
  }
  constexpr Duration none = Duration::zero();
  if (options_.timeout <= none || options_.keep.value_or(forever) <= none ||
      options_.remember < options_.timeout || later({}, options_.remember) == never ||
      options_.replicas == 0) {
    refuse(
        "timeout, keep and replicas must be above 0, and remember from timeout to below forever");
  }
}

// One that exists stays as it is, since its operator may have changed it.
Step<> Stream::create(const Place& place) {
  const Duration keep = place.keep.value_or(forever);
  const StreamConfig config{
      .name = place.stream,
      .subjects = {place.subject},
      .retention = place.keep ? "limits" : "workqueue",
      .max_age = nanoseconds_in(keep),
      .max_bytes = options_.max_size ? static_cast<std::int64_t>(options_.max_size->bytes) : -1,
      .duplicate_window = nanoseconds_in(std::min(options_.remember, keep)),
      .num_replicas = options_.replicas};
  const Answer answer =
      co_await call_api(line_, "$JS.API.STREAM.CREATE." + place.stream, to_json(config));
  if (answer.error && answer.error->err_code != stream_name_in_use) {
    throw answer.error->to_error();
  }
}

// Any plain subscriber to the subject keeps the server from saying that no stream takes it.
Step<> Stream::prepare(Place& place) {
  try {
    co_await timeout(options_.timeout / 5, create(place));
  } catch (const Error&) {
    // A login that may only publish gets no answer. Any other fault shows when the message is sent.
    gyre::detail::throw_if_cancelled();
  }
  place.is_prepared = line_.is_open();
}

std::string Stream::consumer_of(std::string_view group) const {
  std::string consumer(group);
  consumer += has_own_subject() ? "@" + own_.subject : "";
  std::ranges::replace(consumer, '.', '+');
  return consumer;
}

Step<> Stream::prepare_consumer(std::string consumer, Duration ack_wait) {
  const std::string subject =
      fmt::format("$JS.API.CONSUMER.DURABLE.CREATE.{}.{}", own_.stream, consumer);
  const std::string json = to_json(NewConsumer{
      own_.stream, {consumer, nanoseconds_in(ack_wait), has_own_subject() ? own_.subject : ""}});

  Answer answer = co_await call_api(line_, subject, json);
  if (answer.error && answer.error->err_code == stream_not_found) {
    co_await create(own_);
    answer = co_await call_api(line_, subject, json);
  }
  if (answer.error) {
    throw answer.error->to_error();
  }
}

// No responder means that there is no stream yet, or that its servers are choosing a leader.
Step<Stored> Stream::keep_trying(Journey& journey) {
  for (Backoff backoff(Duration(5), Duration(200));; co_await backoff.pause()) {
    co_await line_.open();
    if (!journey.place.is_prepared) {
      co_await prepare(journey.place);
      continue;
    }
    if (journey.message.size() + journey.room_to_spare > line_.max_payload()) {
      throw Error(Code::too_large,
                  fmt::format("a message of {} bytes does not fit NATS's max_payload of {}",
                              journey.message.payload.size(), line_.max_payload()));
    }
    const bool was_in_doubt = std::exchange(journey.is_in_doubt, true);
    try {
      const std::optional<Line::Reply> reply = co_await line_.ask(journey.message);
      if (!reply) {
        continue;
      }
      journey.is_in_doubt = was_in_doubt;
      if (reply->status == no_responders) {
        journey.trouble = fmt::format("no stream takes the subject {}", journey.place.subject);
        co_await create(journey.place);
        continue;
      }
      const Answer answer = read_answer(*reply);
      if (answer.error || !answer.seq) {
        throw answer.error ? answer.error->to_error()
                           : Error(Code::internal, "the answer is not JetStream's");
      }
      co_return Stored{*answer.seq, answer.duplicate == true && !was_in_doubt};
    } catch (const Error& error) {
      if (error.code() != Code::unavailable) {
        journey.is_in_doubt = error.code() == Code::overloaded ? was_in_doubt : journey.is_in_doubt;
        throw;
      }
      journey.trouble = error.message();
    }
  }
}

Step<Stored> Stream::store(Place& place, Outgoing message, std::size_t room_to_spare) {
  Journey journey{place, message, room_to_spare};
  try {
    co_return co_await timeout(options_.timeout, keep_trying(journey));
  } catch (const Error& error) {
    const bool is_late =
        error.code() == Code::deadline_exceeded && !Context::current().is_cancelled();
    const std::string& trouble =
        journey.trouble.empty() || !line_.is_open() ? line_.trouble() : journey.trouble;
    const std::string& cause = is_late ? trouble : error.message();
    if (journey.is_in_doubt) {
      throw Error(Code::outcome_unknown,
                  fmt::format("a message to {} may or may not be stored: {}", place.stream, cause));
    }
    throw Error(is_late ? Code::unavailable : error.code(),
                fmt::format("cannot publish to {}: {}", place.stream, cause));
  }
}

Step<Stored> Stream::publish(std::string json, PublishOptions options) {
  const Outcall outcall({"Queue", own_.stream});
  if (has_own_subject() && !options.once.empty()) {
    options.once.insert(0, own_.subject + "/");
  }
  std::string headers = fmt::format("Nats-Msg-Id: {}\r\n", id_for(options.once));
  if (const TraceContext* context = trace::shared_context()) {
    headers += fmt::format("traceparent: {}\r\n", trace::write_traceparent(*context));
    headers += context->state.empty() ? "" : fmt::format("tracestate: {}\r\n", context->state);
  }
  co_return co_await store(own_, {own_.subject, json, headers}, room_for_burial);
}

// The id is first, since the server looks no further than the first mention of a header's name.
Step<> Stream::bury(std::string_view payload, std::string_view id, std::string_view headers) {
  const std::string all_headers = fmt::format("Nats-Msg-Id: {}\r\n{}", id_for(id), headers);
  co_await store(dead_, {dead_.subject, payload, all_headers}, 0);
}

Stream& detail::find_stream(Version& version, std::string_view name) {
  return version.resource<Stream, Options>("queue", name, [&](Options options) {
    return std::make_shared<Stream>(version.runtime().loop(), std::move(options), name);
  });
}

Step<Stored> detail::publish(Stream* stream, std::string json, PublishOptions options) {
  return gyre::detail::injected(stream, "Queue").publish(std::move(json), std::move(options));
}

}  // namespace gyre::nats
