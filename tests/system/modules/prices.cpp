#include "prices.hpp"

#include <gyre/http.hpp>

struct Price {
  gyre::Snapshot<Prices> prices;  // [snapshot.prices]

  struct Request {
    std::string item;
  };

  int operator()(const Request& request) const {
    const std::optional<gyre::snapshot::Row> row = prices->items.find(request.item);
    if (!row) {
      throw gyre::Error(gyre::Code::not_found, "there is no such item");
    }
    return prices->cents[*row];
  }
};

// Whatever is swapped between its two looks at the Snapshot, they agree.
struct Linger {
  gyre::Snapshot<Prices> prices;

  gyre::Step<> operator()(gyre::http::BodyStream body, gyre::http::ReplyStream out) const {
    co_await out.write("<" + std::to_string(prices->cents[0]) + ">");
    co_await body.read();
    co_await out.write("[" + std::to_string(prices->cents[0]) + "]");
  }
};

void gyre_module(gyre::App& app) {
  app.cmd<Price>("GET /price/{item}");
  app.cmd<Linger>("POST /linger");
}
