// One connection to a SQLite file, as a blocking thread uses it. One thread does at a time.
#pragma once

#include <sqlite3.h>

#include <memory>
#include <unordered_map>

#include <gyre/core/descriptor.hpp>

#include "sql/driver.hpp"

namespace gyre::sql {

/// How long a writer waits for the others.
inline constexpr Duration sqlite_lock_timeout = std::chrono::seconds(30);

class SqliteFile {
 public:
  /// Creates the file, for its owner alone, if there is none.
  explicit SqliteFile(const std::string& path);

  bool is_in_transaction() const { return sqlite3_get_autocommit(database_.get()) == 0; }

  /// False if it has stopped with `row_limit` bytes of rows. It then goes on from there next time.
  bool run(Request& request, std::size_t row_limit);

 private:
  struct Close {
    void operator()(sqlite3* database) const { sqlite3_close(database); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };
  using Prepared = std::unique_ptr<sqlite3_stmt, Close>;

  sqlite3_stmt* prepare(const Statement& statement);
  void bind(const Cells& arguments);
  bool fetch(Request::Result& result, std::size_t row_limit);
  void wait_for_turn();
  bool wait_while_busy(int attempts);
  bool pause(int attempts);
  void give_up_turn();
  void check(int status, bool may_have_committed = false) const;

  std::unique_ptr<sqlite3, Close> database_;
  std::unordered_map<std::uint64_t, Prepared> prepared_;
  sqlite3_stmt* running_ = nullptr;
  std::int64_t changes_before_ = 0;
  Descriptor turn_;
  bool has_turn_ = false;
  TimePoint waiting_since_;
};

}  // namespace gyre::sql
