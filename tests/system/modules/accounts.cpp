// A Session through three EDITIONs: the second adds a field, and the third changes its shape.

#include <cmath>
#include <csignal>

#include <gyre/gyre.hpp>

namespace {

#if EDITION == 3
struct AccountV1 {
  int euros = 0;
  int ticks = 0;
  double rate = NAN;
  std::string note;
};
#endif

struct Account {
  gyre::Self self;
  int ticks = 0;
  double rate = 0;
#if EDITION >= 2
  std::string note;
#endif

#if EDITION == 3
  static constexpr int version = 2;
  int cents = 0;

  static Account upgrade(const AccountV1& old) {
    return {.ticks = old.ticks, .rate = old.rate, .note = old.note, .cents = old.euros * 100};
  }
  int balance() const { return cents; }
#else
  int euros = 5;

  int balance() const { return euros; }
#endif

  void open() {
    rate = NAN;
    self.timer("tick").every<&Account::tick>(gyre::Duration(10), 1);
  }
  void tick(int by) { ticks += by; }
  void start_job() { self.timer("job").after<&Account::job>(gyre::Duration(0)); }
  gyre::Step<> job() { co_await gyre::sleep(gyre::Duration(++ticks == 1 ? 20'000 : 0)); }
  int count() const { return ticks; }

  std::string describe([[maybe_unused]] const std::string& more) {
    std::string text = std::to_string(balance()) + (std::isnan(rate) ? " nan" : "");
#if EDITION >= 2
    note += more + '\xff';
    text += " " + std::to_string(note.size());
#endif
    return text;
  }
};

}  // namespace

void gyre_module(gyre::App& app) {
  app.retire_session("Counter");
  app.retire_session("Tally");
  const auto all =
      app.session<Account, &Account::open, &Account::tick, &Account::count, &Account::describe,
                  &Account::start_job, gyre::interleaved<&Account::job>>();
  app.cmd("GET /open", [all] { return all["a"].call<&Account::open>(); });
  app.cmd("GET /job", [all] { return all["a"].call<&Account::start_job>(); });
  app.cmd("GET /crash", [] { std::raise(SIGABRT); });
  app.cmd("GET /ticks", [all] { return all["a"].call<&Account::count>(); });
  app.cmd("GET /describe", [all] { return all["a"].call<&Account::describe>("x"); });
}
