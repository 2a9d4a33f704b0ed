// Misbehaves as [settings.fault] says.

#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include <gyre/gyre.hpp>

namespace {

struct Fault {
  enum class Kind { none, crash, hang, throw_ };

  Kind kind = Kind::none;
  /// If set, the fault occurs only while this file exists.
  std::optional<gyre::Path> when;
  unsigned from_worker = 0;
};

struct Total {
  int sum = 0;

  void add(int amount) { sum += amount; }
  void on_idle() const { gyre::log::info("saved", {{"sum", sum}}); }
};

struct Part {
  gyre::Sessions<Total> totals;

  void touch() const {}
  gyre::Step<> on_idle() const { co_await totals["all"].call<&Total::add>(1); }
};

struct Visit {
  std::string key;
  gyre::Duration after{0};
};

void misbehave(const Fault& fault, unsigned worker) {
  if (worker < fault.from_worker || (fault.when && access(fault.when->text.c_str(), F_OK) != 0)) {
    return;
  }
  if (fault.kind == Fault::Kind::crash) {
    std::raise(SIGABRT);
  } else if (fault.kind == Fault::Kind::hang) {
    sleep(60);
  } else if (fault.kind == Fault::Kind::throw_) {
    throw std::runtime_error("no licence file");
  }
}

}  // namespace

void gyre_module(gyre::App& app) {
  misbehave(*app.handle<gyre::Settings<Fault>>("fault"), app.worker_index());
  app.session<Total, &Total::add>();
  const auto parts = app.session<Part, &Part::touch>();
  app.cmd("GET /part/{key}", [parts](Visit visit) -> gyre::Step<> {
    co_await gyre::sleep(visit.after);
    co_await parts[visit.key].call<&Part::touch>();
  });
  app.cmd("GET /index", [index = app.worker_index()] { return index; });
  app.cmd("GET /log", [] { gyre::log::info(std::string(10'000, 'l')); });
}
