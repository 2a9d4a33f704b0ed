// Durable Sessions in SQLite or PostgreSQL. docs/durable.md gives the format.

#include "app/session_store.hpp"

#include <fmt/core.h>

#include <gyre/core/combine.hpp>

#include "reflect/wording.hpp"
#include "sql/engine.hpp"
#include "sql/store_options.hpp"

namespace gyre::sql {
namespace {

constexpr int format_version = 1;
constexpr int page_size = 1000;

constexpr std::string_view schema = R"(
CREATE TABLE gyre_sessions (
  type TEXT NOT NULL, key {0} NOT NULL, slot INTEGER NOT NULL, fence BIGINT NOT NULL,
  version INTEGER NOT NULL, state TEXT NOT NULL, extras TEXT NOT NULL,
  used_at BIGINT NOT NULL, wake_at BIGINT,
  PRIMARY KEY (type, key));
CREATE INDEX gyre_sessions_due ON gyre_sessions (wake_at, type, key) WHERE wake_at IS NOT NULL;
CREATE TABLE gyre_log (
  type TEXT NOT NULL, key {0} NOT NULL, log TEXT NOT NULL, number BIGINT NOT NULL,
  time BIGINT NOT NULL, version INTEGER NOT NULL, entry TEXT NOT NULL, expires_at BIGINT,
  PRIMARY KEY (type, key, log, number));
CREATE INDEX gyre_log_due ON gyre_log (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE gyre_receipts (
  type TEXT NOT NULL, key {0} NOT NULL, once {0} NOT NULL,
  digest BIGINT NOT NULL, reply TEXT NOT NULL, expires_at BIGINT NOT NULL,
  PRIMARY KEY (type, key, once));
CREATE INDEX gyre_receipts_due ON gyre_receipts (expires_at);
CREATE TABLE gyre_shapes (
  type TEXT NOT NULL, digest BIGINT NOT NULL, version INTEGER NOT NULL, shape TEXT NOT NULL,
  seen_at BIGINT NOT NULL,
  PRIMARY KEY (type, version, digest));
INSERT INTO gyre_format VALUES ({1});
)";

std::optional<WallTime> unless_never(WallTime moment) {
  return moment != wall_never ? std::optional(moment) : std::nullopt;
}

Options options_of(const StoreOptions& given, std::optional<Duration> lease) {
  Options options{.url = given.url, .password = given.password, .pool_size = given.pool_size};
  const Dialect dialect = given.url ? dialect_of(given.url->reveal()) : Dialect::sqlite;
  if (dialect == Dialect::mariadb) {
    throw gyre::Error(Code::invalid_argument, "durable Sessions need SQLite or PostgreSQL");
  }
  if (dialect == Dialect::postgresql) {
    options.on_connect = {
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'"};
  }
  if (lease && dialect != Dialect::postgresql) {
    throw gyre::Error(Code::invalid_argument,
                      "a cluster's Sessions cannot be in SQLite, whose file only one node has; set "
                      "durable.url to "
                      "a PostgreSQL URL, and bring the stored ones over with gyre import-sessions");
  }
  if (lease) {
    // A node that is frozen or cut off inside a commit must not keep its rows from their next
    // owner.
    options.on_connect.push_back(
        fmt::format("SELECT set_config('idle_in_transaction_session_timeout', '{0}', false), "
                    "set_config('tcp_user_timeout', '{0}', false), "
                    "set_config('tcp_keepalives_idle', '1', false), "
                    "set_config('tcp_keepalives_interval', '1', false)",
                    lease->count()));
  }
  return options;
}

Step<> create_tables(Sql inside) {
  const bool is_sqlite = inside.dialect() == Dialect::sqlite;
  if (!is_sqlite) {
    co_await inside.execute("SELECT pg_advisory_xact_lock(1735750245, 2)");
  }
  co_await inside.execute_script(
      "CREATE TABLE IF NOT EXISTS gyre_format (version INTEGER NOT NULL)");
  const auto found = co_await inside.first<int>("SELECT version FROM gyre_format");
  if (!found) {
    co_await inside.execute_script(
        Text::trusted(fmt::format(schema, is_sqlite ? "BLOB" : "BYTEA", format_version)));
  } else if (*found != format_version) {
    throw gyre::Error(
        Code::conflict,
        fmt::format("it is in format {}, and this Gyre knows only format {}; run a later Gyre",
                    *found, format_version));
  }
}

Step<> activate(const Sql& inside, Change& change) {
  auto row = co_await inside.first<std::tuple<int, std::string, std::string, WallTime>>(
      "UPDATE gyre_sessions SET fence = ? WHERE type = ? AND key = ? "
      "RETURNING version, state, extras, used_at",
      change.fence, change.type, Bytes{change.key});
  if (row) {
    auto& [version, state, extras, used_at] = *row;
    change.row = {{version, std::move(state)}, std::move(extras), used_at};
  }
}

// An erased Session's row is written too, since that is what tests its fence.
Step<> write_row(const Sql& inside, Change& change) {
  static const StoredSession erased;
  const StoredSession& row = change.row ? *change.row : erased;
  Changes changes{};
  if (change.kind == Change::Kind::update) {
    changes = co_await inside.execute(
        "UPDATE gyre_sessions SET version = ?, state = ?, extras = ?, used_at = ?, "
        "wake_at = ? WHERE type = ? AND key = ? AND fence = ?",
        row.state.version, row.state.json, row.extras, row.used_at, unless_never(change.wake_at),
        change.type, Bytes{change.key}, change.fence);
  } else {
    changes = co_await inside.execute(
        "INSERT INTO gyre_sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON "
        "CONFLICT DO NOTHING",
        change.type, Bytes{change.key}, slot_of(change.key), change.fence, row.state.version,
        row.state.json, row.extras, row.used_at, unless_never(change.wake_at));
  }
  change.was_fenced = changes.rows == 0;
}

void write_rest(const Sql& inside, const Change& change, std::vector<Step<Changes>>& steps) {
  const Bytes key{change.key};
  if (change.wipes_logs) {
    steps.push_back(
        inside.execute("DELETE FROM gyre_log WHERE type = ? AND key = ?", change.type, key));
  }
  if (!change.row) {
    steps.push_back(
        inside.execute("DELETE FROM gyre_sessions WHERE type = ? AND key = ?", change.type, key));
  }
  for (const auto& [log, entry, expires_at] : change.appends) {
    steps.push_back(inside.execute("INSERT INTO gyre_log VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                                   change.type, key, log, entry.number, entry.time, entry.version,
                                   entry.json, unless_never(expires_at)));
  }
  for (const auto& [log, first] : change.trims) {
    steps.push_back(
        inside.execute("DELETE FROM gyre_log WHERE type = ? AND key = ? AND log = ? AND number < ?",
                       change.type, key, log, first));
  }
  for (const Receipt& receipt : change.receipts) {
    steps.push_back(inside.execute(
        "INSERT INTO gyre_receipts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (type, key, once) DO "
        "UPDATE "
        "SET digest = excluded.digest, reply = excluded.reply, expires_at = excluded.expires_at",
        change.type, key, receipt.once, receipt.digest, receipt.reply, receipt.expires_at));
  }
}

// Each of the two rounds leaves as one batch.
Step<> write_group(Sql inside, std::span<const std::shared_ptr<Change>> changes) {
  std::vector<Step<>> claims;
  for (const std::shared_ptr<Change>& change : changes) {
    claims.push_back(change->kind == Change::Kind::activate ? activate(inside, *change)
                                                            : write_row(inside, *change));
  }
  co_await all(std::move(claims));
  std::vector<Step<Changes>> rest;
  for (const std::shared_ptr<Change>& change : changes) {
    if (change->kind != Change::Kind::activate && !change->was_fenced) {
      write_rest(inside, *change, rest);
    }
  }
  co_await all(std::move(rest));
}

class Store final : public SessionStore {
 public:
  Store(Loop& loop, const Options& options, const std::string& state_dir)
      : engine_(loop, options, state_dir, "gyre-sessions"), sql_(engine_.handle()) {}

  void share_among(unsigned worker_count) override { engine_.share_among(worker_count); }

  Step<> open() override { return sql_.transaction(create_tables); }

  // The fence is a test of the latest row, whatever the server's default isolation is.
  Step<> commit(std::span<const std::shared_ptr<Change>> changes) override {
    return sql_.transaction(
        [changes](Sql inside) { return write_group(std::move(inside), changes); },
        Isolation::read_committed);
  }

  // Padding the list to a power of two keeps the statements few.
  Step<std::vector<Receipt>> find_receipts(const std::string& type, const std::string& key,
                                           const std::vector<std::string>& once) override {
    std::vector<Bytes> keys;
    for (std::size_t index = 0; index < std::bit_ceil(once.size()) && !once.empty(); ++index) {
      keys.push_back({once[index % once.size()]});
    }
    return sql_.query<Receipt>(
        "SELECT once, digest, reply, expires_at FROM gyre_receipts "
        "WHERE type = ? AND key = ? AND once IN (?) AND expires_at > ?",
        type, Bytes{key}, each(keys), wall_now());
  }

  Step<std::vector<gyre::detail::RawEntry>> read_log(const LogRange& range) override {
    const std::string text = fmt::format(
        "SELECT number, time, version, entry AS json FROM gyre_log WHERE type = ? AND key = ? AND "
        "log = ? AND number BETWEEN ? AND ? AND (expires_at IS NULL OR expires_at > ?) "
        "ORDER BY number {} LIMIT ?",
        range.is_from_end ? "DESC" : "ASC");
    auto entries = co_await sql_.query<gyre::detail::RawEntry>(
        Text::trusted(text), range.type, Bytes{range.key}, range.log, range.first, range.last,
        wall_now(), range.limit);
    if (range.is_from_end) {
      std::ranges::reverse(entries);
    }
    co_return entries;
  }

  Step<std::vector<DueSession>> find_due(const std::vector<std::string>& types,
                                         const OpenSlots& slots, WallTime by,
                                         const DueSession& after) override {
    // The "||" keeps the planner from taking the primary key, and so reading every row of a type.
    return sql_.query<DueSession>(
        "SELECT wake_at, type, key FROM gyre_sessions WHERE wake_at <= ? AND "
        "(wake_at, type, key) > (?, ?, ?) AND type || '' IN (?) AND "
        "substr(?, slot / 64 + 1, 1) = '1' AND substr(?, slot % 1024 + 1, 1) = '1' "
        "ORDER BY wake_at, type, key LIMIT ?",
        by, after.wake_at, after.type, after.key, each(types), slots.buckets, slots.shards,
        page_size);
  }

  Step<bool> sweep() override {
    const Changes entries = co_await sql_.execute(
        "DELETE FROM gyre_log WHERE (type, key, log, number) IN "
        "(SELECT type, key, log, number FROM gyre_log WHERE expires_at <= ? LIMIT ?)",
        wall_now(), page_size);
    // The outer test spares one that has been renewed meanwhile.
    const Changes receipts = co_await sql_.execute(
        "DELETE FROM gyre_receipts WHERE expires_at + 0 <= ? AND (type, key, once) IN "
        "(SELECT type, key, once FROM gyre_receipts WHERE expires_at <= ? LIMIT ?)",
        wall_now(), wall_now(), page_size);
    co_return entries.rows == page_size || receipts.rows == page_size;
  }

  Step<std::vector<StoredShape>> shapes() override {
    return sql_.query<StoredShape>("SELECT type, version, shape, seen_at FROM gyre_shapes");
  }

  Step<> record_shapes(const std::vector<StoredShape>& shapes,
                       const std::vector<std::string>& retired) override {
    co_await sql_.execute("UPDATE gyre_shapes SET seen_at = 0 WHERE type IN (?)", each(retired));
    for (const StoredShape& shape : shapes) {
      co_await sql_.execute(
          "INSERT INTO gyre_shapes VALUES (?, ?, ?, ?, ?) "
          "ON CONFLICT (type, version, digest) DO UPDATE SET seen_at = excluded.seen_at",
          shape.type, Receipt::digest_of("", shape.shape), shape.version, shape.shape,
          shape.seen_at);
    }
  }

  Step<bool> holds(const StoredShape& shape) override {
    std::string_view log = shape.type;
    const std::string_view type = reflect::take_until(log, '.');
    return log.empty()
               ? sql_.one<bool>(
                     "SELECT EXISTS (SELECT 1 FROM gyre_sessions WHERE type = ? AND version = ?)",
                     type, shape.version)
               : sql_.one<bool>(
                     "SELECT EXISTS (SELECT 1 FROM gyre_log WHERE type = ? AND log = ? AND version "
                     "= ?)",
                     type, log, shape.version);
  }

 private:
  Engine engine_;
  Sql sql_;
};

}  // namespace

std::shared_ptr<SessionStore> make_session_store(Loop& loop, const StoreOptions& options,
                                                 const std::string& state_dir,
                                                 std::optional<Duration> lease) {
  try {
    return std::make_shared<Store>(loop, options_of(options, lease), state_dir);
  } catch (const gyre::Error& error) {
    throw gyre::Error(error.code(), "durable: " + error.message());
  }
}

}  // namespace gyre::sql
