// Gyre as a plain library: one logging server in three styles, and a proxy.

#include <csignal>
#include <cstdio>
#include <thread>

#include "proactor.hpp"
#include "proxy.hpp"
#include "reactor.hpp"
#include "threads.hpp"

namespace {

gyre::Step<> choose(std::string_view style, gyre::net::Listener& listener, const char* upstream) {
  if (style == "reactor") {
    return reactor(listener);
  }
  if (style == "proactor") {
    return proactor(listener);
  }
  if (style == "threads") {
    return threads(listener, std::max(2U, std::thread::hardware_concurrency()));
  }
  if (style == "proxy" && upstream != nullptr) {
    return proxy(listener, upstream);
  }
  throw gyre::Error(
      gyre::Code::invalid_argument,
      "usage: patterns reactor|proactor|threads [ADDRESS], or patterns proxy ADDRESS UPSTREAM");
}

void serve(std::string_view style, std::string_view address, const char* upstream) {
  gyre::Loop loop;
  gyre::net::Listener listener(address);
  gyre::Scope scope(loop);
  const gyre::Signals signals(loop, {SIGINT, SIGTERM}, [&](int) { scope.cancel(); });
  scope.spawn([&] { return choose(style, listener, upstream); });
  gyre::log::info("listening", {{"address", listener.address().to_string()}});
  gyre::run(loop, scope.join());
}

}  // namespace

int main(int argc, char** argv) {
  try {
    serve(argc > 1 ? argv[1] : "proactor", argc > 2 ? argv[2] : "9000",
          argc > 3 ? argv[3] : nullptr);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "patterns: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
