#include "receiving.hpp"

#include <fmt/compile.h>

#include <random>

#include <gyre/http.hpp>

#include "parsing.hpp"

namespace collect {
namespace {

using gyre::http::Request;
using gyre::http::Response;
using namespace std::literals;

struct Receipt {
  /// Repeats among them.
  std::size_t accepted;
  std::optional<std::size_t> repeats;
  std::vector<Rejection> rejected;
};

struct Glimpse {
  std::optional<std::string> id;
  std::optional<std::string> visitor;
  std::optional<std::string> name;
  std::optional<std::string> page;
  std::optional<std::string> referrer;
};

constexpr std::string_view clear_pixel =
    "GIF89a\x01\0\x01\0\x80\0\0\0\0\0\0\0\0\x21\xf9\x04\x01\0\0\0\0\x2c\0\0\0\0\x01\0\x01\0\0\x02\x02\x44\x01\0\x3b"sv;

std::string new_id() {
  static const std::uint64_t start = [] {
    std::random_device source;
    return (std::uint64_t{source()} << 32) | source();
  }();
  static std::uint64_t count = 0;
  return fmt::format(FMT_COMPILE("{:x}-{:x}"), start, ++count);
}

void complete(Events& events, const Request& request) {
  const Time now = time_now();
  std::string stranger;
  for (Event& event : events) {
    if (event.id.empty()) {
      event.id = new_id();
    }
    if (event.visitor.empty() && stranger.empty()) {
      stranger = fmt::format("{:x}", hash_of(request.header("User-Agent").value_or(""),
                                             hash_of(request.client_address())));
    }
    if (event.visitor.empty()) {
      event.visitor = stranger;
    }
    event.time = event.time != 0 ? event.time : now;
  }
}

// Whatever has kept them from being stored, the cure is to send them again.
gyre::Step<std::optional<std::size_t>> store(const Intake& intake, Events events,
                                             const Request& request) {
  complete(events, request);
  try {
    co_return co_await gyre::timeout(10s, intake.store(std::move(events)));
  } catch (const gyre::Error& error) {
    throw gyre::Error(gyre::Code::unavailable, "cannot store events: " + error.message());
  }
}

gyre::Step<Response> take_batch(const Intake& intake, Request request, gyre::http::Body body) {
  Batch batch = parse_batch(body.bytes);
  Receipt receipt{batch.events.size(), 0, std::move(batch.rejected)};
  if (receipt.accepted > 0) {
    receipt.repeats = co_await store(intake, std::move(batch.events), request);
  }
  co_return Response::json(receipt.accepted == 0 && !receipt.rejected.empty() ? 422 : 200, receipt);
}

gyre::Step<Response> take_glimpse(const Intake& intake, Request request, Glimpse glimpse) {
  Parsed event =
      check({glimpse.id.value_or(""), 0, glimpse.visitor.value_or(""), glimpse.name.value_or(""),
             glimpse.page.value_or(""), glimpse.referrer.value_or("")});
  if (!event) {
    throw gyre::Error(gyre::Code::unprocessable, event.error());
  }
  co_await store(intake, Events(1, std::move(*event)), request);
  co_return Response{.content_type = "image/gif",
                     .headers = {{"Cache-Control", "no-store"}},
                     .body = std::string(clear_pixel)};
}

}  // namespace

void add_receiving(gyre::App& app, const Intake& intake) {
  auto anyone = app.group().use(gyre::http::Cors({.origins = {"*"}}));
  anyone.cmd("POST /events",
             [intake](Request request, gyre::http::Body body) {
               return take_batch(intake, request, body);
             },
             {.max_body = 16 << 20});
  anyone.cmd("GET /pixel.gif", [intake](Request request, Glimpse glimpse) {
    return take_glimpse(intake, request, std::move(glimpse));
  });
}

}  // namespace collect
