#include "sql/migrate.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <filesystem>
#include <map>

#include <gyre/core/descriptor.hpp>
#include <gyre/reflect/json.hpp>

#include "sql/engine.hpp"
#include "sql/migration_files.hpp"

namespace gyre::sql {
namespace {

struct Applied {
  std::int64_t number;
  std::string name;
  std::string checksum;
};

/// One connection, for as long as this lives.
struct Pinned {
  ~Pinned() { target.line->release(); }

  detail::Target target;
};

// Waiting inside the server would deadlock with another's CREATE INDEX CONCURRENTLY.
Step<bool> try_lock(const Sql& database, const Descriptor& folder) {
  switch (database.dialect()) {
    case Dialect::sqlite:
      co_return flock(folder.number(), LOCK_EX | LOCK_NB) == 0;
    case Dialect::postgresql:
      co_return co_await database.one<bool>("SELECT pg_try_advisory_lock(1735750245, 1)");
    case Dialect::mariadb:
      co_return co_await database.one<bool>("SELECT GET_LOCK(MD5(CONCAT('gyre.', DATABASE())), 0)");
  }
}

Step<> apply(Sql database, const Migration& migration) {
  if (!migration.text.empty()) {
    co_await database.execute_script(Text::trusted(migration.text));
  }
  if (database.dialect() == Dialect::sqlite) {
    if (const auto table = co_await database.first<std::string>(
            R"(SELECT "table" FROM pragma_foreign_key_check)")) {
      throw Error(Fault::foreign_key,
                  fmt::format("it leaves rows of {} that refer to nothing", *table));
    }
  }
  co_await database.execute(
      "INSERT INTO gyre_migrations (number, name, checksum, applied_at) VALUES (?, ?, ?, ?)",
      migration.number, migration.name, migration.checksum,
      to_json(std::chrono::floor<std::chrono::seconds>(WallClock::now())).substr(1, 20));
}

// Leaves those that have yet to be applied.
void drop_applied(std::map<std::int64_t, Migration>& files, const std::vector<Applied>& applied) {
  for (const Applied& each : applied) {
    const auto found = files.find(each.number);
    if (found != files.end() && found->second.checksum != each.checksum) {
      throw gyre::Error(Code::conflict,
                        fmt::format("{} is not as it was when it was applied, as {}; restore it, "
                                    "and put the change in a new file",
                                    found->second.name, each.name));
    }
    files.erase(each.number);
  }
  if (!files.empty() && !applied.empty() && files.begin()->first < applied.back().number) {
    throw gyre::Error(Code::conflict,
                      fmt::format("{} is new, and {} has been applied; give it a higher number",
                                  files.begin()->second.name, applied.back().name));
  }
}

Step<> apply_missing(const Sql& database, std::map<std::int64_t, Migration> files,
                     const std::function<void(const std::string&)>& on_applied) {
  co_await database.execute_script(
      "CREATE TABLE IF NOT EXISTS gyre_migrations (number BIGINT PRIMARY KEY, name TEXT NOT NULL, "
      "checksum TEXT NOT NULL, applied_at TEXT NOT NULL)");
  drop_applied(files, co_await database.query<Applied>(
                          "SELECT number, name, checksum FROM gyre_migrations ORDER BY number"));
  for (const auto& [number, migration] : files) {
    // Or rebuilding a table, which drops it, would delete the rows that refer to it.
    if (database.dialect() == Dialect::sqlite) {
      co_await database.execute_script("PRAGMA foreign_keys = OFF");
    }
    try {
      if (migration.has_transaction) {
        co_await database.transaction(
            [&](Sql inside) { return apply(std::move(inside), migration); });
      } else {
        co_await apply(database, migration);
      }
    } catch (const Error& error) {
      const bool may_be_partial =
          !migration.has_transaction || database.dialect() == Dialect::mariadb;
      throw gyre::Error(error.code(),
                        fmt::format("{}: {}; {}", migration.name, error.detail(),
                                    may_be_partial ? "its earlier statements may have taken effect"
                                                   : "nothing of it was applied"));
    }
    on_applied(migration.name);
  }
}

}  // namespace

Step<> migrate(Engine& engine, std::function<void(const std::string&)> on_applied) {
  if (!engine.options().migrations) {
    throw gyre::Error(Code::invalid_argument, "no folder of migrations is set");
  }
  auto files = read_migrations(engine.options().migrations->text, engine.dialect());
  const Pinned pinned{{&engine, Line::start(engine, true)}};
  const Sql database(pinned.target);
  // The lock goes with the session, as does whatever a migration has set in it.
  pinned.target.line->is_spoiled = true;
  co_await database.execute("SELECT 1");
  Descriptor folder;
  if (engine.dialect() == Dialect::sqlite) {
    const auto path = std::filesystem::path(engine.options().url->reveal()).parent_path();
    folder = Descriptor(check_system_call(open(path.c_str(), O_RDONLY | O_CLOEXEC), path.native()));
  }
  while (!co_await try_lock(database, folder)) {
    co_await sleep(Duration(50));
  }
  co_await apply_missing(database, std::move(files), on_applied);
}

}  // namespace gyre::sql
