// What the modules `quotes` and `shop` share.
#pragma once

#include <gyre/gyre.hpp>

struct Quote {
  struct Request {
    int quantity;
  };

  gyre::Step<int> operator()(Request request) const;
};

struct Sales {
  int total = 0;

  int add(int amount) { return total += amount; }
};
