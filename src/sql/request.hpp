// One run of a statement, which its caller and its Line share.
#pragma once

#include <memory>
#include <optional>

#include <gyre/core/wait_queue.hpp>
#include <gyre/sql/error.hpp>

#include "sql/mapping.hpp"
#include "sql/statement.hpp"

namespace gyre::sql {

struct Request final : gyre::detail::Counted, pool::Allocated {
  enum class Role { statement, commit, rollback };
  enum class Stage { made, queued, sent, done };

  /// The driver's to fill, perhaps on another thread, while it runs the request.
  struct Result {
    void refuse(const Error& error) {
      has_run = true;
      refusal = std::make_unique<Error>(error);
    }
    std::vector<std::string> columns;
    Cells rows;
    Changes changes;
    std::unique_ptr<Error> refusal;
    /// False if it was passed over, after an earlier one had failed.
    bool has_run = false;
    /// It is safe to run again, and has failed because the schema has changed under its prepared
    /// form.
    bool was_stale = false;
  };

  /// Once `result.rows` has this many bytes, the driver awaits `relieve`.
  std::size_t row_limit() const {
    return is_streamed || is_abandoned ? std::size_t{64} * 1024 : max_result;
  }
  /// Hands the rows over when the caller has room for them. Throws if the result is too large.
  Step<> relieve();

  bool has_failed() const { return failure || (stage == Stage::done && result.refusal); }

  std::shared_ptr<Statement> statement;
  Cells arguments;
  std::size_t max_result = 0;
  Role role = Role::statement;
  Stage stage = Stage::made;
  bool is_streamed = false;
  bool is_abandoned = false;
  /// Whether it is lost with its transaction, whatever becomes of the request itself.
  bool is_provisional = false;
  /// While it is queued or sent.
  Line* line = nullptr;

  Result result;
  /// Why it has no result. If this is set, the driver may still be writing there.
  std::unique_ptr<gyre::Error> failure;

  /// The rows that the caller is reading.
  Cells ready;
  std::size_t ready_offset = 0;
  std::optional<RowReader> reader;
  WaitQueue caller;
  WaitQueue driver;
};

using SharedRequest = gyre::detail::Shared<Request>;

}  // namespace gyre::sql
