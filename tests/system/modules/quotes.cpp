#include "quote.hpp"

gyre::Step<int> Quote::operator()(Request request) const {
  if (request.quantity < 0) {
    throw gyre::Error(gyre::Code::invalid_argument, "the quantity is negative");
  }
  co_return request.quantity * 3;
}

void gyre_module(gyre::App& app) {
  app.service<Quote>();
  app.session<Sales, &Sales::add>();
}
