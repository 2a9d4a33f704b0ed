#include "sql/drivers/sqlite_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include <gyre/core/offload.hpp>

#include "core/simulation.hpp"
#include "sql/tokens.hpp"

namespace gyre::sql {
namespace {

constexpr int steps_between_looks = 10'000;

Fault fault_of(int status, std::string_view message) {
  switch (status) {
    case SQLITE_CONSTRAINT_UNIQUE:
    case SQLITE_CONSTRAINT_PRIMARYKEY:
    case SQLITE_CONSTRAINT_ROWID:
      return Fault::unique;
    case SQLITE_CONSTRAINT_FOREIGNKEY:
      return Fault::foreign_key;
    case SQLITE_CONSTRAINT_TRIGGER:  // As ON DELETE RESTRICT is reported.
      return message.starts_with("FOREIGN KEY") ? Fault::foreign_key : Fault::other;
    case SQLITE_CONSTRAINT_NOTNULL:
      return Fault::not_null;
    case SQLITE_CONSTRAINT_CHECK:
      return Fault::check;
    default:
      return (status & 0xff) == SQLITE_BUSY ? Fault::contention : Fault::other;
  }
}

void add_column(sqlite3_stmt* statement, int column, Cells& rows) {
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
      return rows.add_null();
    case SQLITE_INTEGER:
      return rows.add(std::int64_t{sqlite3_column_int64(statement, column)});
    case SQLITE_FLOAT:
      return rows.add(sqlite3_column_double(statement, column));
    default:
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
      rows.add(Cell::Kind::text,
               {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement, column))});
  }
}

}  // namespace

SqliteFile::SqliteFile(const std::string& path) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  // Not with `open`: closing any descriptor of the file would drop this process's locks on it.
  mknod(path.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  try {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(
        path.c_str(), &opened,
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE,
        nullptr);
    database_.reset(opened);
    check(status);
    turn_ = Descriptor(
        open((path + "-turn").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_progress_handler(
        opened, steps_between_looks, [](void*) -> int { return offload_cancelled(); }, nullptr);
    // The change to WAL does not wait for another process that is making it.
    const std::string settings = fmt::format(
        "PRAGMA synchronous = {}; PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON;"
        "PRAGMA journal_size_limit = 67108864",
        Simulation::present() == nullptr ? "FULL" : "OFF");
    int result = SQLITE_BUSY;
    for (int attempts = 0; (result & 0xff) == SQLITE_BUSY && (attempts == 0 || pause(attempts - 1));
         ++attempts) {
      result = sqlite3_exec(opened, settings.c_str(), nullptr, nullptr, nullptr);
    }
    check(result);
    sqlite3_busy_handler(
        opened,
        [](void* file, int attempts) -> int {
          return static_cast<SqliteFile*>(file)->wait_while_busy(attempts);
        },
        this);
  } catch (const Error& error) {
    throw gyre::Error(Code::unavailable, fmt::format("cannot open {}: {}", path, error.detail()));
  }
}

void SqliteFile::check(int status, bool may_have_committed) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) {
    return;
  }
  // SQLite forgets the cause of a commit that has failed.
  const int cause = errno;
  std::string message = sqlite3_errmsg(database_.get());
  if ((status & 0xff) == SQLITE_IOERR) {
    message += fmt::format(" ({})", std::generic_category().message(cause));
  }
  // A commit that failed while it synced may be there after a restart.
  if (may_have_committed && ((status & 0xff) == SQLITE_IOERR && status != SQLITE_IOERR_WRITE)) {
    throw gyre::Error(Code::unavailable, message);
  }
  constexpr std::string_view before_name = "constraint failed: ";
  const std::size_t found = message.find(before_name);
  throw Error(fault_of(status, message), message, {},
              found != std::string::npos ? message.substr(found + before_name.size()) : "");
}

bool SqliteFile::pause(int attempts) {
  waiting_since_ = attempts == 0 ? Clock::now() : waiting_since_;
  std::this_thread::sleep_for(std::chrono::microseconds(std::min(100 + (20 * attempts), 5000)));
  return !offload_cancelled() && Clock::now() < waiting_since_ + sqlite_lock_timeout;
}

// SQLite's write lock goes to whoever tries at the right moment, so a busy process could keep it
// for ever. A writer that finds it taken therefore holds the turn, a lock on a file beside the
// database, and no other writer starts until that is free.
void SqliteFile::wait_for_turn() {
  for (int attempts = 0; flock(turn_.number(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
    if (!pause(attempts++)) {
      throw Error(Fault::contention, "database is locked");
    }
  }
  flock(turn_.number(), LOCK_UN);
}

bool SqliteFile::wait_while_busy(int attempts) {
  has_turn_ = has_turn_ || flock(turn_.number(), LOCK_EX | LOCK_NB) == 0;
  return pause(attempts);
}

void SqliteFile::give_up_turn() {
  if (std::exchange(has_turn_, false)) {
    flock(turn_.number(), LOCK_UN);
  }
}

sqlite3_stmt* SqliteFile::prepare(const Statement& statement) {
  if (const auto found = prepared_.find(statement.id); found != prepared_.end()) {
    return found->second.get();
  }
  if (prepared_.size() >= most_prepared) {
    prepared_.clear();
  }
  sqlite3_stmt* made = nullptr;
  const char* rest = nullptr;
  check(sqlite3_prepare_v3(database_.get(), statement.text.c_str(), -1, SQLITE_PREPARE_PERSISTENT,
                           &made, &rest));
  Prepared owned(made);
  if (made == nullptr || !tokenise(rest, Dialect::sqlite).empty()) {
    throw Error(Fault::other, "expected exactly one statement; run several with execute_script");
  }
  if (static_cast<std::size_t>(sqlite3_bind_parameter_count(made)) != statement.marks.size()) {
    throw Error(Fault::other, "write each placeholder as a plain ?");
  }
  return prepared_.emplace(statement.id, std::move(owned)).first->second.get();
}

void SqliteFile::bind(const Cells& arguments) {
  int index = 1;
  for (std::size_t offset = 0; offset < arguments.size(); ++index) {
    const Cell cell = arguments.read(offset);
    if (cell.kind == Cell::Kind::null) {
      check(sqlite3_bind_null(running_, index));
    } else if (cell.kind == Cell::Kind::integer) {
      check(sqlite3_bind_int64(running_, index, cell.integer));
    } else if (cell.kind == Cell::Kind::real) {
      check(sqlite3_bind_double(running_, index, cell.real));
    } else if (cell.kind == Cell::Kind::bytes) {
      check(
          sqlite3_bind_blob64(running_, index, cell.text.data(), cell.text.size(), SQLITE_STATIC));
    } else if (cell.kind == Cell::Kind::decimal) {
      throw Error(Fault::other, "an integer is above 2^63 - 1, which SQLite would round");
    } else {
      check(sqlite3_bind_text64(running_, index, cell.text.data(), cell.text.size(), SQLITE_STATIC,
                                SQLITE_UTF8));
    }
  }
}

bool SqliteFile::fetch(Request::Result& result, std::size_t row_limit) {
  const bool may_commit = !is_in_transaction();
  while (result.rows.size() < row_limit) {
    const int status = sqlite3_step(running_);
    // Only now, since a step prepares the statement again if the schema has changed.
    const int count = sqlite3_column_count(running_);
    for (auto column = static_cast<int>(result.columns.size()); column < count; ++column) {
      result.columns.emplace_back(sqlite3_column_name(running_, column));
    }
    if (status != SQLITE_ROW) {
      check(status, may_commit);
      return true;
    }
    for (int column = 0; column < count; ++column) {
      add_column(running_, column, result.rows);
    }
  }
  return false;
}

bool SqliteFile::run(Request& request, std::size_t row_limit) {
  const Statement& statement = *request.statement;
  Request::Result& result = request.result;
  sqlite3* database = database_.get();
  const auto give_up = [](SqliteFile* file) { file->give_up_turn(); };
  const std::unique_ptr<SqliteFile, decltype(give_up)> turn(this);
  try {
    if (!std::exchange(result.has_run, true)) {
      if (!statement.is_read && !is_in_transaction()) {
        wait_for_turn();
      }
      changes_before_ = sqlite3_total_changes64(database);
      sqlite3_set_last_insert_rowid(database, 0);
      if (statement.is_script) {
        check(sqlite3_exec(database, statement.text.c_str(), nullptr, nullptr, nullptr), true);
      } else {
        running_ = prepare(statement);
        bind(request.arguments);
      }
    }
    if (running_ != nullptr && !fetch(result, row_limit)) {
      return false;
    }
    if (sqlite3_total_changes64(database) != changes_before_) {
      const std::int64_t id = sqlite3_last_insert_rowid(database);
      result.changes = {static_cast<std::uint64_t>(sqlite3_changes64(database)),
                        id != 0 ? std::optional(id) : std::nullopt};
    }
  } catch (const Error& refusal) {
    result.refuse(refusal);
  }
  sqlite3_reset(std::exchange(running_, nullptr));
  return true;
}

}  // namespace gyre::sql
