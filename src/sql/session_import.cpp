#include "sql/session_import.hpp"

#include <fmt/core.h>

#include <filesystem>

#include <gyre/core/combine.hpp>
#include <gyre/reflect/footprint.hpp>

#include "app/session_store.hpp"
#include "sql/engine.hpp"

namespace gyre::sql {
namespace {

constexpr std::size_t most_rows_in_flight = 1000;
constexpr std::size_t most_bytes_in_flight = std::size_t{16} << 20;

// The columns of stored format 1, in order.
using Number = std::int64_t;
using std::string;
using SessionRow = std::tuple<string, Bytes, Number, Number, Number, string, string, Number,
                              std::optional<Number>>;
using LogRow =
    std::tuple<string, Bytes, string, Number, Number, Number, string, std::optional<Number>>;
using ReceiptRow = std::tuple<string, Bytes, Bytes, Number, string, Number>;
using ShapeRow = std::tuple<string, Number, Number, string, Number>;

template <class Row>
Step<std::uint64_t> copy_table(Sql from, Sql to, std::string_view table) {
  std::string insert = fmt::format("INSERT INTO {} VALUES (?", table);
  for (std::size_t column = 1; column < std::tuple_size_v<Row>; ++column) {
    insert += ", ?";
  }
  insert += ")";
  Cursor<Row> rows = from.stream<Row>(Text::trusted(fmt::format("SELECT * FROM {}", table)));
  std::vector<Step<Changes>> inserts;
  std::uint64_t count = 0;
  std::size_t bytes = 0;
  while (const std::optional<Row> row = co_await rows.next()) {
    inserts.push_back(std::apply(
        [&](const auto&... cells) { return to.execute(Text::trusted(insert), cells...); }, *row));
    ++count;
    bytes += reflect::measure(reflect::type_of<Row>(), &*row).bytes;
    if (inserts.size() == most_rows_in_flight || bytes >= most_bytes_in_flight) {
      co_await all(std::exchange(inserts, {}));
      bytes = 0;
    }
  }
  co_await all(std::move(inserts));
  co_return count;
}

// Shapes that no row is stored in say only that a service has been started on the target.
Step<Imported> copy_tables(Sql from, Sql to) {
  co_await to.execute("LOCK TABLE gyre_sessions, gyre_log, gyre_receipts, gyre_shapes");
  if (co_await to.one<bool>(
          "SELECT EXISTS (SELECT 1 FROM gyre_sessions) OR EXISTS (SELECT 1 FROM gyre_log) "
          "OR EXISTS (SELECT 1 FROM gyre_receipts)")) {
    throw gyre::Error(Code::conflict,
                      "durable.url holds Sessions already, so nothing was imported");
  }
  co_await to.execute("DELETE FROM gyre_shapes");
  co_await copy_table<ShapeRow>(from, to, "gyre_shapes");
  Imported imported;
  imported.sessions = co_await copy_table<SessionRow>(from, to, "gyre_sessions");
  imported.log_entries = co_await copy_table<LogRow>(from, to, "gyre_log");
  imported.receipts = co_await copy_table<ReceiptRow>(from, to, "gyre_receipts");
  co_return imported;
}

}  // namespace

Step<Imported> import_sessions(std::string file, StoreOptions target) {
  if (!target.url || dialect_of(target.url->reveal()) != Dialect::postgresql) {
    throw gyre::Error(Code::invalid_argument,
                      "set durable.url to the PostgreSQL database to import into");
  }
  if (!std::filesystem::is_regular_file(file)) {
    throw gyre::Error(Code::invalid_argument,
                      fmt::format("there is no file {}; name the SQLite file with --from", file));
  }
  Loop& loop = Context::current().loop();
  const Secret url("sqlite:" + std::filesystem::absolute(file).native());
  const Database from(loop, {.url = url});
  if (!co_await from.first<int>("SELECT 1 FROM sqlite_schema WHERE name = 'gyre_format'")) {
    throw gyre::Error(Code::invalid_argument, fmt::format("{} is not a store of Sessions", file));
  }
  // Opening a store refuses a later format, and makes the target's tables.
  const auto source_store = make_session_store(loop, {.url = url}, "");
  const auto target_store = make_session_store(loop, target, "");
  co_await source_store->open();
  co_await target_store->open();
  const Database to(loop, {.url = target.url, .password = target.password});
  co_return co_await to.transaction(
      [&](Sql inside) { return copy_tables(from, std::move(inside)); });
}

}  // namespace gyre::sql
