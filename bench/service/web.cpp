// The routes of `./dev bench` that need settings of their own: a folder, and a server to call.

#include <gyre/http.hpp>
#include <gyre/http/client.hpp>

namespace {

struct Order {
  struct Item {
    std::int64_t id;
    std::string name;
    double price;
  };

  std::vector<Item> items;
};

struct Fetch {
  gyre::http::Client upstream;

  gyre::Step<std::string> operator()() const {
    co_return (co_await upstream.get("/plaintext")).body;
  }
};

}  // namespace

void gyre_module(gyre::App& app) {
  app.cmd("GET /plaintext", [] { return "Hello, World!"; });
  app.cmd("GET /site/{*path}", gyre::http::Files("site"));
  app.cmd("POST /order", [](const Order& order) { return std::to_string(order.items.size()); });
  app.cmd<Fetch>("GET /fetch");
}
