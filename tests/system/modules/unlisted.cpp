// Calls a method that it does not list.

#include <gyre/gyre.hpp>

struct Door {
  void open() const {}
};

void gyre_module(gyre::App& app) {
  app.cmd("GET /", [doors = app.session<Door>()] { return doors["front"].call<&Door::open>(); });
}
