// A gRPC service that keeps a count of each item.

#include "stock.gyre.hpp"

namespace {

using namespace std::chrono_literals;

struct Shelf {
  std::int64_t count = 0;

  void add(std::uint32_t more) { count += more; }
  std::int64_t read() const { return count; }
};

struct Count {
  gyre::Sessions<Shelf> shelves;

  gyre::Step<shop::Level> operator()(const shop::Item& item) const {
    const auto count = co_await shelves[item.name()].call_if_exists<&Shelf::read>();
    if (!count) {
      throw gyre::Error(gyre::Code::not_found, "none has ever been delivered");
    }
    shop::Level level;
    level.set_count(*count);
    level.mutable_as_of()->set_seconds(std::time(nullptr));
    co_return level;
  }
};

struct Deliver {
  gyre::Sessions<Shelf> shelves;

  gyre::Step<shop::Receipt> operator()(gyre::grpc::Reader<shop::Delivery> in) const {
    shop::Receipt receipt;
    while (const auto delivery = co_await in.read()) {
      co_await shelves[delivery->name()].call<&Shelf::add>(delivery->count());
      receipt.set_deliveries(receipt.deliveries() + 1);
    }
    co_return receipt;
  }
};

struct Watch {
  gyre::Sessions<Shelf> shelves;

  gyre::Step<> operator()(const shop::Item& item, gyre::grpc::Writer<shop::Level> out,
                          gyre::grpc::Call call) const {
    while (!call.is_stopping()) {
      co_await out.write(co_await Count{shelves}(item));
      co_await gyre::sleep(1s);
    }
  }
};

}  // namespace

void gyre_module(gyre::App& app) {
  app.session<Shelf, &Shelf::add, &Shelf::read>();
  app.rpc<Count>(shop::Stock::Count);
  app.rpc<Deliver>(shop::Stock::Deliver);
  app.rpc<Watch>(shop::Stock::Watch);
  app.rpc_reflection();
}
