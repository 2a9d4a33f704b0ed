// Shopping carts that empty themselves: the service that docs/tutorial.md builds.

#include <map>

#include <gyre/gyre.hpp>

using namespace std::chrono_literals;

using Items = std::map<std::string, int>;

struct Shop {
  int most_of_one_item;
  gyre::Duration hold = 30min;
};

struct Cart {
  gyre::Self self;
  gyre::Settings<Shop> shop;  // [settings.shop]
  Items items;

  Items add(const std::string& item, int count) {
    const int held = items.contains(item) ? items[item] : 0;
    if (count > shop->most_of_one_item - held) {
      throw gyre::Error(gyre::Code::conflict, "a cart cannot hold that many", "count");
    }
    items[item] = held + count;
    self.timer("expiry").after<&Cart::expire>(shop->hold);
    return items;
  }

  Items list() const { return items; }

  void expire() const {
    gyre::log::info("cart expired", {{"user", self.key()}, {"items", items.size()}});
    self.erase();
  }
};

struct AddItem {
  gyre::Sessions<Cart> carts;

  struct Request {
    std::string user;
    std::string item;
    std::uint16_t count = 1;
  };

  gyre::Step<Items> operator()(Request request) const {
    co_return co_await carts[request.user].call<&Cart::add>(request.item, request.count);
  }
};

struct User {
  std::string user;
};

struct Pair {
  std::string left;
  std::string right;
};

void gyre_module(gyre::App& app) {
  const auto carts = app.session<Cart, &Cart::add, &Cart::list, &Cart::expire>();
  app.cmd<AddItem>("POST /carts/{user}");

  app.cmd("GET /carts/{user}", [carts](const User& request) {
    return carts[request.user].call_if_exists<&Cart::list>();
  });

  app.cmd("DELETE /carts/{user}",
          [carts](User request) -> gyre::Step<> { co_await carts[request.user].erase(); });

  app.cmd("GET /compare/{left}/{right}", [carts](const Pair& request) {
    return gyre::timeout(500ms, gyre::all(carts[request.left].call_if_exists<&Cart::list>(),
                                          carts[request.right].call_if_exists<&Cart::list>()));
  });
}
