#include <fmt/core.h>

#include <gyre/core/wait_queue.hpp>

#include "sql/sql_test.hpp"
#include "support/node_test.hpp"
#include "support/relay.hpp"

namespace gyre::testing {
namespace {

using sql::Fault;
using sql::Text;

enum class Size { small, large };

struct Item {
  std::int64_t id;
  std::string name;
  std::optional<double> price;

  bool operator==(const Item&) const = default;
};

class Statements : public SqlTest {
 protected:
  Statements() {
    run(shop.execute_script(
        "CREATE TABLE items (id BIGINT PRIMARY KEY, name VARCHAR(100) NOT NULL, price DOUBLE "
        "PRECISION,"
        "  CONSTRAINT positive CHECK (price > 0), CONSTRAINT one_name UNIQUE (name));"
        "CREATE TABLE orders (item BIGINT, FOREIGN KEY (item) REFERENCES items (id));"
        "INSERT INTO items VALUES (1, 'pen', 1.5), (2, 'ink', NULL)"));
  }

  template <class T>
  sql::Error refusal_of(Step<T> step) {
    try {
      run(std::move(step));
    } catch (const sql::Error& error) {
      return error;
    }
    throw std::runtime_error("it was not refused");
  }

  static Step<sql::Changes> add(const Sql& to, int id) {
    return to.execute("INSERT INTO items (id, name) VALUES (?, ?)", id, std::to_string(id));
  }
  int count() { return run(shop.one<int>("SELECT count(*) FROM items")); }

  static Text endless() {
    return is("sqlite")       ? Text(
                                    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT "
                                    "count(*) FROM n")
           : is("postgresql") ? Text("SELECT pg_sleep(600)")
                              : Text("SELECT SLEEP(600)");
  }
  static Text many_rows() {
    return is("sqlite")       ? Text(
                                    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
                                    "LIMIT 50000) SELECT i FROM n")
           : is("postgresql") ? Text("SELECT generate_series(1, 50000)")
                              : Text("SELECT seq FROM seq_1_to_50000");
  }
  int count_sleeping() {
    run(sleep(30ms));
    return std::stoi(
        ask(is("postgresql")
                ? "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
                : "SELECT count(*) FROM information_schema.processlist WHERE state LIKE 'User %'"));
  }

  sql::Database shop{loop, {.url = Secret(url)}};
  sql::Database single{loop, {.url = Secret(url), .pool_size = 1, .max_result = {100'000}}};
};
INSTANTIATE_TEST_SUITE_P(On, Statements, ::testing::Values("sqlite", "postgresql", "mariadb"),
                         name_of_database);

TEST_P(Statements, MapRowsToStructsTuplesAndValues) {
  EXPECT_THAT(run(shop.query<Item>("SELECT price, name AS NAME, id FROM items ORDER BY id")),
              ElementsAre(Item{1, "pen", 1.5}, Item{2, "ink", std::nullopt}));
  EXPECT_EQ(
      (run(shop.one<std::pair<int, std::string>>("SELECT id, name FROM items WHERE id = ?", 2))),
      std::pair(2, std::string("ink")));
  EXPECT_EQ(run(shop.first<int>("SELECT id FROM items WHERE name = ?", "' OR ''='")), std::nullopt);
  EXPECT_EQ(run(shop.one<std::string>("SELECT '?' /* ? */ FROM items WHERE id = ? -- ?", 1)), "?");
  EXPECT_THAT(run(shop.query<int>("SELECT id FROM items WHERE id IN (?) AND id > ?",
                                  sql::each(std::vector{1, 2, 3}), 1)),
              ElementsAre(2));
  EXPECT_THAT(
      run(shop.query<int>("SELECT id FROM items WHERE id IN (?)", sql::each(std::vector<int>()))),
      ElementsAre());
  EXPECT_EQ(run(shop.execute("UPDATE items SET price = ? WHERE id > 0", 1.5)).rows, 2);
  EXPECT_EQ(run(add(shop, 3)).rows, 1);
  if (!is("postgresql")) {
    ask(fmt::format("CREATE TABLE numbered (id INTEGER PRIMARY KEY {}, n INT)",
                    is("mariadb") ? "AUTO_INCREMENT" : ""));
    EXPECT_EQ(run(shop.execute("INSERT INTO numbered (n) VALUES (5)")).last_id, 1);
  }
}

TEST_P(Statements, GiveBackEachTypeAsItWasBound) {
  struct All {
    std::int64_t big;
    double ratio;
    bool flag;
    std::string words;
    Bytes data;
    Size size;
    std::chrono::sys_time<std::chrono::microseconds> made;
    std::vector<int> list;
    std::optional<std::string> note;
  };
  ask(fmt::format(
      "CREATE TABLE kinds (big BIGINT, ratio DOUBLE PRECISION, flag BOOLEAN, words TEXT, data {}, "
      "size TEXT, made {}, list JSON, "
      "note TEXT, born TIMESTAMP DEFAULT CURRENT_TIMESTAMP)",
      is("postgresql") ? "BYTEA" : "BLOB", is("postgresql") ? "TIMESTAMPTZ" : "DATETIME(6)"));
  const All given{INT64_MIN,
                  0.1 + 0.2,
                  true,
                  std::string(1000, 'x') + "😀\\'",
                  {std::string("\0\xff\\x", 4)},
                  Size::large,
                  decltype(All::made)(1'714'564'800'250'001us),
                  {1, 2},
                  ""};
  run(
      shop.execute("INSERT INTO kinds (big, ratio, flag, words, data, size, made, list, note) "
                   "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   given.big, given.ratio, given.flag, given.words, given.data, given.size,
                   given.made, given.list, given.note));
  EXPECT_EQ(to_json(run(shop.one<All>("SELECT * FROM kinds WHERE made = ?", given.made))),
            to_json(given));
  const auto born = run(shop.one<std::chrono::sys_seconds>("SELECT born FROM kinds"));
  EXPECT_LT(std::chrono::abs(born - std::chrono::system_clock::now()), 1min);
}

TEST_P(Statements, NameWhatDoesNotFit) {
  EXPECT_THAT(error_of(shop.query<double>("SELECT price FROM items")).message(),
              HasSubstr("price: is null"));
  EXPECT_THAT(error_of(shop.query<Item>("SELECT id, name, price AS cost FROM items WHERE id = 0"))
                  .message(),
              HasSubstr("Item::price; it has id, name, cost"));
  EXPECT_THAT(error_of(shop.query<int>("SELECT id, name FROM items")).message(),
              HasSubstr("2 columns"));
  EXPECT_THAT(error_of(shop.query<std::int8_t>("SELECT 300 AS n")).message(),
              HasSubstr("from -128 to 127"));
  EXPECT_EQ(error_of(shop.one<int>("SELECT id FROM items WHERE id = 9")).code(), Code::not_found);
  EXPECT_THAT(error_from([&] { run(shop.execute("SELECT ?, ?", 1)); }).message(),
              HasSubstr("has 2 of the placeholder"));
  EXPECT_THAT(error_from([&] { run(shop.execute("BEGIN")); }).message(),
              HasSubstr("use transaction()"));
  EXPECT_THAT(error_from([&] {
                run(shop.execute("SELECT 1 WHERE 1 NOT IN (?)", sql::each(std::vector<int>())));
              }).message(),
              HasSubstr("empty list"));
  EXPECT_EQ(refusal_of(shop.execute("DELETE FROM orders; DELETE FROM items")).fault(),
            Fault::other);
  EXPECT_THAT(refusal_of(shop.execute("SELECT * FROM nowhere")).detail(), HasSubstr("nowhere"));
  const std::string cut_short("pen\0cil", 7);
  if (is("postgresql")) {
    EXPECT_THAT(refusal_of(shop.execute("DELETE FROM items WHERE name = ?", cut_short)).detail(),
                HasSubstr("zero byte"));
  } else {
    run(shop.execute("DELETE FROM items WHERE name = ?", cut_short));
  }
  EXPECT_EQ(count(), 2);
}

TEST_P(Statements, TellConstraintsApart) {
  const sql::Error twice = refusal_of(single.execute("INSERT INTO items VALUES (3, 'pen', 1)"));
  EXPECT_EQ(twice.fault(), Fault::unique);
  EXPECT_EQ(twice.constraint(), is("sqlite") ? "items.name" : "one_name");
  EXPECT_EQ(twice.code(), Code::conflict);
  EXPECT_EQ(twice.message(), "that exists already");
  EXPECT_EQ(refusal_of(add(single, 1)).fault(), Fault::unique);
  EXPECT_EQ(refusal_of(single.execute("INSERT INTO orders VALUES (9)")).fault(),
            Fault::foreign_key);
  EXPECT_EQ(refusal_of(single.execute("INSERT INTO items VALUES (3, ?, 1)", std::nullopt)).fault(),
            Fault::not_null);
  EXPECT_EQ(refusal_of(single.execute("UPDATE items SET price = -1")).constraint(), "positive");
}

TEST_P(Statements, ThatShareARoundTripFailAlone) {
  const auto read = [&](int id) {
    return single.one<std::string>("SELECT name FROM items WHERE id = ?", id);
  };
  const auto overflow = [&](std::int64_t by) {
    return single.execute("SELECT abs(id * 0 - ? - 1) FROM items", by);
  };
  for (int round = 0; round < 40; ++round) {
    run(all(read(1), overflow(1)));
  }
  const auto first = launch(loop, read(1));
  const auto second = launch(loop, overflow(INT64_MAX));
  const auto third = launch(loop, read(2));
  EXPECT_EQ(first->result(), "pen");
  EXPECT_EQ(second->failure(), Code::internal);
  EXPECT_EQ(third->result(), "ink");
}

TEST_P(Statements, SurviveAChangeOfSchemaAndAFullCache) {
  EXPECT_EQ(run(single.query<Item>("SELECT * FROM items")).size(), 2);
  ask("ALTER TABLE items ADD COLUMN stock INTEGER DEFAULT 7");
  struct Stock {
    int stock;
  };
  EXPECT_EQ(run(single.query<Stock>("SELECT * FROM items")).at(0).stock, 7);
  for (int number = 0; number < 600; ++number) {
    ASSERT_EQ(run(single.one<int>(Text::trusted(fmt::format("SELECT {}", number % 300)))),
              number % 300);
  }
}

TEST_P(Statements, AreStreamedWhenTheyAreTooLargeToHold) {
  EXPECT_THAT(error_of(single.query<int>(many_rows())).message(), HasSubstr("stream it"));
  EXPECT_EQ(run(shop.query<int>(many_rows())).size(), 50'000);
  const auto add_up = [&](int most) -> Step<std::int64_t> {
    std::int64_t sum = 0;
    auto rows = single.stream<int>(many_rows());
    while (const std::optional<int> row = co_await rows.next()) {
      sum += *row;
      if (*row == most) {
        break;
      }
    }
    co_return sum;
  };
  EXPECT_EQ(run(add_up(3)), 6);
  EXPECT_EQ(run(add_up(-1)), 1'250'025'000);
  run(shop.transaction([&](Sql inside) -> Step<> {
    auto rows = inside.stream<int>(many_rows());
    co_await add(inside, 2 + *co_await rows.next());
    EXPECT_EQ(co_await rows.next(), 2);
  }));
  EXPECT_EQ(count(), 3);
}

gyre::Step<> order(gyre::Sql shop, int item) {
  co_await shop.transaction([&](gyre::Sql inside) -> gyre::Step<> {
    co_await inside.execute("UPDATE items SET price = price + 1 WHERE id = 1");
    co_await inside.execute("INSERT INTO orders VALUES (?)", item);
  });
}

TEST_P(Statements, InATransactionHappenTogetherOrNotAtAll) {
  run(all(order(shop, 1), order(shop, 2), order(single, 2), order(single, 2)));
  EXPECT_EQ(refusal_of(order(single, 9)).fault(), Fault::foreign_key);
  EXPECT_EQ(run(single.one<double>("SELECT price FROM items WHERE id = 1")), 5.5);

  Sql kept;
  EXPECT_THAT(error_of(single.transaction([&](Sql inside) -> Step<> {
                kept = inside;
                co_await add(inside, 3);
                try {
                  co_await add(inside, 1);
                } catch (const sql::Error&) {
                  // Ignored: the commit has to fail all the same.
                }
              })).message(),
              HasSubstr("the transaction has failed"));
  EXPECT_THAT(error_of(add(kept, 4)).message(), HasSubstr("after the transaction has ended"));

  EXPECT_EQ(run(single.transaction(
                [&](Sql outer) -> Step<int> {
                  co_await add(outer, 5);
                  try {
                    co_await outer.transaction([&](const Sql& inner) {
                      return all(add(inner, 6), add(inner, 1), add(inner, 7));
                    });
                  } catch (const sql::Error&) {
                    // Ignored: only the inner one is lost.
                  }
                  co_await outer.transaction([&](const Sql& inner) { return add(inner, 8); });
                  co_return 1;
                },
                sql::Isolation::serializable)),
            1);
  EXPECT_EQ(ask("SELECT id FROM items ORDER BY id"), "1\n2\n5\n8");
}

TEST_P(Statements, ThatAreCancelledStopAndLeaveThePoolClean) {
  run(single.execute("SELECT 1"));
  // On a server, a function may write.
  EXPECT_EQ(error_of(timeout(50ms, single.execute(endless()))).code(),
            is("sqlite") ? Code::deadline_exceeded : Code::outcome_unknown);
  const auto work = [&](Sql inside) -> Step<> {
    co_await add(inside, 3);
    co_await inside.execute(endless());
  };
  // At each point of the way, from before the BEGIN has left.
  for (const int turns : {0, 1, 2, 3, 4, 6, 60}) {
    const auto started = launch(loop, single.transaction(work));
    for (int count = 0; count < turns; ++count) {
      turn();
    }
    started->cancel();
    EXPECT_EQ(started->failure(), Code::cancelled);
    run(add(single, 3));
    EXPECT_EQ(ask("SELECT count(*) FROM items"), "3");
    run(single.execute("DELETE FROM items WHERE id = 3"));
  }
  if (!is("sqlite")) {
    turn_until([&] { return count_sleeping() == 0; });
  }
}

using Servers = Statements;
INSTANTIATE_TEST_SUITE_P(On, Servers, ::testing::Values("postgresql", "mariadb"), name_of_database);

struct ShowItem {
  gyre::Sql shop;

  struct Request {
    int id;
  };

  gyre::Step<Item> operator()(Request request) const {
    return shop.one<Item>("SELECT id, name, price FROM items WHERE id = ?", request.id);
  }
};

void shop_module(App& app) {
  app.cmd<ShowItem>("GET /items/{id}");
}

TEST_P(Servers, ThatAreSlowHoldUpNothingElseAndFillOnlyAWorkersShare) {
  start(shop_module, fmt::format("[sql.shop]\nurl = '{}'\npool_size = 202", url), 2);
  const Sql own = app().handle<Sql>("shop");
  std::vector<std::unique_ptr<Started<sql::Changes>>> sleepers;
  // MariaDB's SLEEPs share a mutex, which stalls a crowd of KILLs. Waits for a lock do not.
  if (is("mariadb")) {
    ASSERT_EQ(run(single.one<int>("SELECT GET_LOCK('held', 0)")), 1);
  }
  const auto slow = [] { return is("mariadb") ? Text("SELECT GET_LOCK('held', 600)") : endless(); };
  const auto add_sleepers = [&](int count) {
    std::generate_n(std::back_inserter(sleepers), count,
                    [&] { return launch(loop, own.execute(slow())); });
  };
  add_sleepers(100);
  turn_until([&] { return count_sleeping() == 100; });
  EXPECT_EQ(get("/items/2").body, R"({"id":2,"name":"ink","price":null})");
  EXPECT_EQ(get("/items/9").status, 404);
  add_sleepers(5);
  turn_until([&] { return count_sleeping() == 101; });
  EXPECT_EQ(error_of(timeout(50ms, add(own, 3))).code(), Code::deadline_exceeded);
  EXPECT_EQ(count_sleeping(), 101);
  sleepers.clear();
  turn_until([&] { return count_sleeping() == 0; });
}

TEST_P(Servers, AreNeverToldToCancelAnothersStatement) {
  Relay relay(server().port);
  const sql::Database relayed(loop,
                              {.url = Secret(server().url(name, relay.port())), .pool_size = 1});
  const auto session = [&] {
    return relayed.one<int>(is("postgresql") ? Text("SELECT pg_backend_pid()")
                                             : Text("SELECT CONNECTION_ID()"));
  };
  const int first = run(session());
  relay.holds_replies = relay.holds_new_connections = true;
  EXPECT_EQ(error_of(timeout(20ms, add(relayed, 3))).code(), Code::outcome_unknown);
  const auto next =
      launch(loop, all(session(), relayed.execute(is("postgresql") ? Text("SELECT pg_sleep(0.2)")
                                                                   : Text("SELECT SLEEP(0.2)"))));
  run(sleep(300ms));
  relay.holds_replies = relay.holds_new_connections = false;
  EXPECT_NE(std::get<0>(next->result()), first);
}

TEST_P(Servers, ReportADeadlockAndATimeoutWithoutPoisoningThePool) {
  const auto cross = [&](int first) {
    return shop.transaction([first](Sql inside) -> Step<> {
      co_await inside.execute("UPDATE items SET price = 3 WHERE id = ?", first);
      co_await sleep(200ms);
      co_await inside.execute("UPDATE items SET price = 3 WHERE id = ?", 3 - first);
    });
  };
  run(all(shop.execute("SELECT 1"), shop.execute("SELECT 2")));
  EXPECT_EQ(refusal_of(all(cross(1), cross(2))).fault(), Fault::contention);

  const sql::Database hasty(loop,
                            {.url = Secret(url),
                             .pool_size = 1,
                             .on_connect = {is("postgresql") ? "SET statement_timeout = 500"
                                                             : "SET max_statement_time = 0.5"}});
  refusal_of(hasty.transaction(
      [&](const Sql& inside) { return all(add(inside, 3), inside.execute(endless())); }));
  run(add(hasty, 3));
  EXPECT_EQ(count(), 3);
}

TEST_P(Servers, MayRestartUnderLoad) {
  const sql::Database pair(loop, {.url = Secret(url), .pool_size = 2});
  for (int round = 0; round < 2; ++round) {
    WaitQueue restarted;
    bool has_begun = false;
    const auto open = launch(loop, pair.transaction([&](Sql inside) -> Step<> {
      co_await add(inside, 3);
      has_begun = true;
      co_await WaitQueue::Place(restarted);
      co_await add(inside, 4);
    }));
    const auto running = launch(loop, pair.execute(endless()));
    const auto queued = launch(loop, add(pair, 5));
    turn_until([&] { return has_begun && count_sleeping() == 1; });
    server().stop();
    EXPECT_EQ(running->failure(), Code::outcome_unknown);
    EXPECT_EQ(queued->failure(), Code::unavailable);
    server().start();
    restarted.wake_all();
    EXPECT_EQ(open->failure(), Code::unavailable);
    EXPECT_EQ(run(shop.one<int>("SELECT count(*) FROM items WHERE id > 2")), 0);
  }
}

}  // namespace
}  // namespace gyre::testing
