#include "node/span_exporter.hpp"

#include <unistd.h>

#include <bit>

#include <gyre/core/combine.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/observe/log.hpp>

#include "grpc/wire.hpp"

namespace gyre::node {
namespace {

using namespace std::chrono_literals;
using grpc::wire::bytes;
using grpc::wire::fixed;
using grpc::wire::integer;

constexpr Duration gathering_time = 1s;
constexpr Duration time_limit = 10s;
constexpr int attempts = 4;

// The field numbers are those of opentelemetry/proto/trace/v1/trace.proto and its imports.

std::string big_endian(std::uint64_t number) {
  const std::uint64_t swapped = std::byteswap(number);
  return {reinterpret_cast<const char*>(&swapped), sizeof swapped};
}

std::string key_value(const trace::Record::Attribute& attribute) {
  const auto* text = std::get_if<std::string>(&attribute.value);
  return bytes(1, attribute.key) +
         bytes(2, text != nullptr ? bytes(1, *text)
                                  : integer(3, std::get<std::int64_t>(attribute.value)));
}

std::string span(const trace::Record& record) {
  constexpr int status_error = 2;
  const auto nanoseconds = [](WallClock::time_point time) {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
  };
  std::string out =
      bytes(1, big_endian(record.context.id_high) + big_endian(record.context.id_low));
  out += bytes(2, big_endian(record.context.span_id));
  out += record.state.empty() ? "" : bytes(3, record.state);
  out += record.parent_id == 0 ? "" : bytes(4, big_endian(record.parent_id));
  out += bytes(5, record.name);
  out += integer(6, std::to_underlying(record.kind));
  out += fixed(7, nanoseconds(record.start));
  out += fixed(8, nanoseconds(std::max(record.start, record.end)));
  for (const trace::Record::Attribute& attribute : record.attributes) {
    out += bytes(9, key_value(attribute));
  }
  if (record.failure) {
    out += bytes(15, bytes(2, *record.failure) + integer(3, status_error));
  }
  return out;
}

std::string export_request(std::span<const std::unique_ptr<trace::Record>> records,
                           const std::string& service, unsigned worker) {
  const std::string resource = bytes(1, key_value({"service.name", service})) +
                               bytes(1, key_value({"process.pid", getpid()})) +
                               bytes(1, key_value({"gyre.worker", worker}));
  std::string scope_spans = bytes(1, bytes(1, "gyre"));
  for (const auto& record : records) {
    scope_spans += bytes(2, span(*record));
  }
  return bytes(1, bytes(1, resource) + bytes(2, scope_spans));
}

// As the OTLP specification lists them.
bool is_worth_retrying(int status) {
  return status == 429 || (status >= 502 && status <= 504);
}

}  // namespace

SpanExporter::SpanExporter(Loop& loop, unsigned worker_index)
    : loop_(loop),
      recorder_(loop.service<trace::Recorder>()),
      worker_index_(worker_index),
      sending_(loop) {}

void SpanExporter::configure(const TraceSettings& settings) {
  settings_ = settings;
  recorder_.configure(settings.url
                          ? std::optional(trace::Sampling{settings.sample, settings.max_per_second})
                          : std::nullopt);
  if (settings.url) {
    collector_ = settings.collector();
    if (sending_.size() == 0) {
      sending_.adopt(keep_sending());
    }
  }
}

Step<> SpanExporter::keep_sending() {
  WaitQueue& news = recorder_.exporters();
  while (true) {
    while (recorder_.size() == 0) {
      WaitQueue::Place place(news);
      co_await place;
    }
    if (recorder_.size() < trace::Recorder::batch_size && !is_hurrying_) {
      WaitQueue::Place place(news);
      MemberTimer<WaitQueue, &WaitQueue::wake_all> timer(news);
      loop_.set_timer(timer, gathering_time);
      co_await place;
    }
    if (const auto batch = recorder_.take_batch(); !batch.empty()) {
      is_sending_ = true;
      co_await deliver(export_request(batch, *settings_.service, worker_index_), batch.size());
      is_sending_ = false;
    }
  }
}

Step<> SpanExporter::deliver(std::string body, std::size_t count) {
  const http::Client collector = *collector_;
  std::string cause;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (attempt > 0) {
      co_await sleep(250ms * (1 << attempt));
    }
    try {
      const http::ClientReply reply = co_await timeout(
          time_limit,
          collector.send(
              {.method = "POST", .content_type = "application/x-protobuf", .body = body}));
      if (reply.is_success()) {
        is_failing_ = false;
        co_return;
      }
      cause = "the collector answers " + std::to_string(reply.status);
      if (!is_worth_retrying(reply.status)) {
        break;
      }
    } catch (const Error& error) {
      cause = error.message();
    }
  }
  recorder_.count_lost(count);
  if (!std::exchange(is_failing_, true)) {
    log::warning("spans are being lost", {{"error", cause}});
  }
}

Step<> SpanExporter::until_idle() {
  while (!is_idle()) {
    co_await sleep(1ms);
  }
}

Step<> SpanExporter::flush() {
  is_hurrying_ = true;
  recorder_.exporters().wake_all();
  try {
    co_await timeout(500ms, until_idle());
  } catch (const Error&) {
    log::warning("stopping with spans that have not reached the collector");
  }
}

}  // namespace gyre::node
