// Gyre's own promises about Sessions, under seeded orders of calls, moves, swaps and deaths.
// GYRE_SCHEDULES sets how many each test runs.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>
#include <random>

#include <gyre/gyre.hpp>
#include <gyre/testing.hpp>

namespace {

using namespace std::chrono_literals;
using Ids = std::vector<int>;

const std::array<std::string, 4> keys{"ann", "bob", "cy", "di"};
constexpr unsigned workers = 3;

// What the test knows and the service does not.
struct Oracle {
  void require(bool holds, const std::string& promise) {
    if (!holds) {
      broken.push_back(promise);
    }
  }

  bool is_durable;
  std::map<int, int> runs = {};
  std::map<std::string, int> running = {};
  /// What the last method of each key has left behind, unless its owner has died since.
  std::map<std::string, std::optional<Ids>> latest = {};
  std::map<std::string, std::vector<Ids>> acknowledged = {};
  std::vector<std::string> broken = {};
  int moves = 0;
  int moves_called_off = 0;
  int failed_calls = 0;
  bool forgets_in_moves = false;
};

Oracle* oracle = nullptr;

bool starts_with(const Ids& whole, const Ids& start) {
  return start.size() <= whole.size() &&
         std::ranges::equal(start, std::span(whole).first(start.size()));
}

struct Entries {
  Ids save() const { return oracle->forgets_in_moves ? Ids() : ids; }
  static Entries load(Ids saved) { return {std::move(saved)}; }

  Ids ids;
};

struct Journal {
  gyre::Self self;
  Entries entries;

  Ids add(int id) {
    oracle->require(++oracle->runs[id] == 1, fmt::format("call {} ran twice", id));
    oracle->require(oracle->running[self.key()] == 0, self.key() + " ran two methods at once");
    std::optional<Ids>& latest = oracle->latest[self.key()];
    oracle->require(!latest || entries.ids == *latest,
                    self.key() + " lost state, or had two owners");
    entries.ids.push_back(id);
    latest = entries.ids;
    return entries.ids;
  }

  gyre::Step<Ids> add_slowly(int id) {
    Ids ids = add(id);
    const auto leave = [](int* count) { --*count; };
    const std::unique_ptr<int, decltype(leave)> inside(&++oracle->running[self.key()]);
    co_await gyre::sleep(gyre::Duration(id % 4));
    co_return ids;
  }
};

struct Add {
  gyre::Sessions<Journal> journals;

  struct Request {
    std::string key;
    int id;
  };

  gyre::Step<Ids> operator()(const Request& request) const {
    const auto journal = journals[request.key];
    return request.id % 3 == 0 ? journal.call<&Journal::add_slowly>(request.id)
                               : journal.call<&Journal::add>(request.id);
  }
};

void journal_module(gyre::App& app) {
  app.session<Journal, &Journal::add, &Journal::add_slowly>({.durable = oracle->is_durable});
  app.cmd<Add>("POST /{key}/{id}");
}

class Schedule {
 public:
  Schedule(std::uint64_t seed, Oracle& known)
      : known_(*(oracle = &known)),
        app_(journal_module, {.workers = workers, .seed = seed}),
        random_(app_.seed()),
        deaths_(random_() % 3) {}

  void run() {
    for (int client = 0; client < 5; ++client) {
      app_.spawn([this] { return write(); });
    }
    app_.spawn([this] { return kill_workers(); });
    for (int change = 0; change < 8; ++change) {
      app_.advance(gyre::Duration(random_() % 3));
      if (random_() % 6 == 0) {
        app_.swap_to(journal_module);
        continue;
      }
      // Two in a row, so that one begins before every worker has heard of the last.
      const std::string& key = any_key();
      for (int hop = 0; hop < 2; ++hop) {
        ++(app_.move(key, (app_.owner_of(key) + 1 + static_cast<unsigned>(random_() % 2)) % workers)
               ? known_.moves
               : known_.moves_called_off);
      }
    }
    app_.join();
    app_.advance(50ms);
    check_ends();
  }

 private:
  const std::string& any_key() { return keys[random_() % keys.size()]; }

  gyre::Step<> write() {
    const gyre::http::Client client = app_.client();
    for (int call = 0; call < 14; ++call) {
      co_await gyre::sleep(gyre::Duration(random_() % 6));
      const std::string& key = any_key();
      const int life = lives_[key];
      try {
        const auto reply =
            co_await client.send({.method = "POST", .target = {"/{}/{}", key, ++last_id_}});
        if (Ids ids = reply.json<Ids>(); known_.is_durable || lives_[key] == life) {
          known_.acknowledged[key].push_back(std::move(ids));
        }
      } catch (const gyre::Error& error) {
        ++known_.failed_calls;
        known_.require(deaths_ > 0, "a call failed with no death: " + error.message());
      }
    }
  }

  gyre::Step<> kill_workers() {
    for (std::uint64_t death = 0; death < deaths_; ++death) {
      co_await gyre::sleep(gyre::Duration(random_() % 50));
      const auto victim = static_cast<unsigned>(random_() % workers);
      app_.kill(victim);
      for (const std::string& key : keys) {
        if (app_.owner_of(key) != victim) {
          continue;
        }
        ++lives_[key];
        // A durable one goes back to its last commit, which only the acknowledgements bound.
        known_.latest[key] = known_.is_durable ? std::nullopt : std::optional(Ids());
        if (!known_.is_durable) {
          known_.acknowledged[key].clear();
        }
      }
    }
  }

  void check_ends() {
    for (const std::string& key : keys) {
      const auto reply = app_.post({"/{}/{}", key, ++last_id_});
      known_.require(reply.is_success(), key + " has no owner in the end");
      for (const Ids& ids : known_.acknowledged[key]) {
        known_.require(reply.is_success() && starts_with(reply.json<Ids>(), ids),
                       fmt::format("{} lost the acknowledged write {}", key, ids.back()));
      }
    }
  }

  Oracle& known_;
  std::map<std::string, int> lives_;
  gyre::TestApp app_;
  std::mt19937_64 random_;
  std::uint64_t deaths_;
  int last_id_ = 0;
};

#if __has_feature(address_sanitizer)
constexpr int usual_schedules = 12;
#else
constexpr int usual_schedules = 500;
#endif

// Each has seeds of its own, and so the four can run side by side.
class Schedules : public testing::TestWithParam<int> {};

TEST_P(Schedules, KeepOneOwnerRunACallOnceAndLoseNothingAcknowledged) {
  const char* asked = std::getenv("GYRE_SCHEDULES");
  const int count = asked != nullptr ? std::stoi(asked) : usual_schedules;
  gyre::log::configure({.level = gyre::log::Level::error}, "test");
  Oracle all{};
  for (int index = 0; index < count; ++index) {
    const int seed = (4 * index) + GetParam();
    Oracle known{.is_durable = GetParam() % 2 == 1};
    Schedule(seed, known).run();
    ASSERT_THAT(known.broken, testing::IsEmpty()) << "repeat it with GYRE_SEED=" << seed;
    all.moves += known.moves;
    all.moves_called_off += known.moves_called_off;
    all.failed_calls += known.failed_calls;
  }
  fmt::print("{} moves, {} called off; {} calls failed\n", all.moves, all.moves_called_off,
             all.failed_calls);
  EXPECT_GT(all.moves, count);
}

INSTANTIATE_TEST_SUITE_P(Seeded, Schedules, testing::Range(0, 4));

TEST(Schedule, NoticesStateThatIsLostOnTheWay) {
  Oracle known{.is_durable = false, .forgets_in_moves = true};
  Schedule(1, known).run();
  EXPECT_THAT(known.broken, testing::Contains(testing::HasSubstr("lost state")));
}

}  // namespace
