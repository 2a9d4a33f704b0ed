#include "quote.hpp"

namespace {

struct Buy {
  gyre::Service<Quote> quote;
  gyre::Sessions<Sales> sales;

  gyre::Step<int> operator()(Quote::Request request) const {
    const int price = co_await quote(request);
    co_return co_await sales["all"].call<&Sales::add>(price);
  }
};

}  // namespace

void gyre_module(gyre::App& app) {
  app.cmd<Buy>("GET /buy/{quantity}");
}
