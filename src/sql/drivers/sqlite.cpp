// The driver for SQLite. Every call into SQLite is made on a blocking thread.

#include <map>

#include <gyre/core/combine.hpp>
#include <gyre/core/offload.hpp>
#include <gyre/core/permits.hpp>
#include <gyre/core/semaphore.hpp>

#include "core/simulation.hpp"
#include "sql/drivers/sqlite_file.hpp"

namespace gyre::sql {
namespace {

using Batch = std::vector<std::pair<SharedRequest, std::size_t>>;

// Gives the number of those that it has finished with.
std::size_t run_on_thread(const std::shared_ptr<SqliteFile>& file, const Batch& batch) {
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const auto& [request, row_limit] = batch[index];
    if (!file->run(*request, row_limit)) {
      return index;
    }
    if (request->result.refusal) {
      break;
    }
  }
  return batch.size();
}

class SqliteConnection final : public Connection {
 public:
  SqliteConnection(std::shared_ptr<SqliteFile> file, Mutex& writing)
      : file_(std::move(file)), writing_(writing) {}

  Step<> run(std::span<const SharedRequest> batch) override {
    if (!lock_ && !batch.front()->statement->is_read) {
      if (!co_await lock(*batch.front())) {
        co_return;
      }
    }
    while (!batch.empty()) {
      Batch rest;
      for (const SharedRequest& request : batch) {
        rest.emplace_back(request, request->row_limit());
      }
      // The job only borrows them, so that they are let go of on the loop's thread.
      batch = batch.subspan(co_await offload_blocking(
          [file = file_, rest = std::move(rest)] { return run_on_thread(file, rest); }));
      if (!batch.empty()) {
        co_await batch.front()->relieve();
      }
    }
    if (!file_->is_in_transaction()) {
      lock_.reset();
    }
  }

  bool is_reusable() override { return !file_->is_in_transaction(); }

  // An abandoned job stops by itself.
  Step<> interrupt() override { co_return; }

 private:
  // A worker's writers wait here, not on threads, which the one that has the lock may need.
  Step<bool> lock(Request& first) {
    lock_ = writing_.try_lock();
    try {
      if (!lock_) {
        lock_ = co_await timeout(sqlite_lock_timeout, writing_.lock());
      }
    } catch (const gyre::Error&) {
      gyre::detail::throw_if_cancelled();
      first.result.refuse(
          {Fault::contention, "database is locked; inside a transaction, use only its own Sql"});
    }
    co_return lock_.has_value();
  }

  std::shared_ptr<SqliteFile> file_;
  Mutex& writing_;
  std::optional<Mutex::Guard> lock_;
};

// In a Simulation, a writer that waited for another worker's on its thread would wait for ever, so
// all of them share one line.
std::shared_ptr<Mutex> line_of_writers(const std::string& path) {
  if (Simulation::present() == nullptr) {
    return std::make_shared<Mutex>();
  }
  thread_local std::map<std::string, std::weak_ptr<Mutex>> lines;
  std::erase_if(lines, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Mutex> line = lines[path].lock();
  lines[path] = line = line ? line : std::make_shared<Mutex>();
  return line;
}

class SqliteDriver final : public Driver {
 public:
  explicit SqliteDriver(std::string path) : path_(std::move(path)) {}

  Step<std::unique_ptr<Connection>> connect() override {
    auto file =
        co_await offload_blocking([path = path_] { return std::make_shared<SqliteFile>(path); });
    co_return std::make_unique<SqliteConnection>(std::move(file), *writing_);
  }

 private:
  std::string path_;
  std::shared_ptr<Mutex> writing_ = line_of_writers(path_);
};

}  // namespace
}  // namespace gyre::sql

gyre::sql::Driver* gyre_sqlite_driver(const gyre::sql::Options& options) {
  return new gyre::sql::SqliteDriver(options.url->reveal());
}
