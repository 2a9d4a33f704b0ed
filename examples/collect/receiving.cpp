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

struct Rejection {
  /// Its place in the batch, from 0.
  std::size_t index;
  std::string error;
};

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

// The events of one request, with what they lack filled in.
struct Batch {
  void add(Parsed parsed) {
    const std::size_t index = shipment.size() + rejected.size();
    if (index == most_in_batch) {
      throw gyre::Error(gyre::Code::too_large,
                        fmt::format("a batch has {} events at most", most_in_batch));
    }
    if (!parsed) {
      rejected.push_back({index, std::move(parsed.error())});
      return;
    }
    if (parsed->visitor.empty() && stranger.empty()) {
      const std::string_view agent = request.header("User-Agent").value_or("");
      stranger = fmt::format("{:x}", hash_of(agent, hash_of(request.client_address())));
    }
    const std::string id = parsed->id.empty() ? new_id() : "";
    parsed->id = id.empty() ? parsed->id : id;
    parsed->visitor = parsed->visitor.empty() ? stranger : parsed->visitor;
    parsed->time = parsed->time != 0 ? parsed->time : now;
    shipment.add(*parsed);
  }

  Request request;
  Time now = time_now();
  std::string stranger = {};
  Shipment shipment = {};
  std::vector<Rejection> rejected = {};
};

// Whatever has kept them from being stored, the cure is to send them again.
gyre::Step<std::optional<std::size_t>> store(const Intake& intake, Shipment shipment) {
  try {
    co_return co_await gyre::timeout(10s, intake.store(std::move(shipment)));
  } catch (const gyre::Error& error) {
    throw gyre::Error(gyre::Code::unavailable, "cannot store events: " + error.message());
  }
}

gyre::Step<Response> take_batch(const Intake& intake, Request request, gyre::http::Body body) {
  Batch batch{request};
  parse_batch(body.bytes, [&](Parsed parsed) { batch.add(std::move(parsed)); });
  Receipt receipt{batch.shipment.size(), 0, std::move(batch.rejected)};
  if (receipt.accepted > 0) {
    receipt.repeats = co_await store(intake, std::move(batch.shipment));
  }
  co_return Response::json(receipt.accepted == 0 && !receipt.rejected.empty() ? 422 : 200, receipt);
}

gyre::Step<Response> take_glimpse(const Intake& intake, Request request, Glimpse glimpse) {
  const auto text = [](const std::optional<std::string>& given) { return given ? *given : ""sv; };
  Batch batch{request};
  batch.add(check({text(glimpse.id), 0, text(glimpse.visitor), text(glimpse.name),
                   text(glimpse.page), text(glimpse.referrer)}));
  if (!batch.rejected.empty()) {
    throw gyre::Error(gyre::Code::unprocessable, batch.rejected.front().error);
  }
  if (request.method() == "GET") {
    co_await store(intake, std::move(batch.shipment));
  }
  co_return Response{.content_type = "image/gif",
                     .headers = {{"Cache-Control", "no-store"}},
                     .body = std::string(clear_pixel)};
}

}  // namespace

void add_receiving(gyre::App& app, const Intake& intake) {
  auto anyone = app.group().use(
      gyre::http::Cors({.origins = {"*"}, .headers = {"Content-Type", "Content-Encoding"}}));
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
