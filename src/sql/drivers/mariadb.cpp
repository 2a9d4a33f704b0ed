// The driver for MariaDB and MySQL, on Connector/C's non-blocking calls.

#include <errmsg.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <functional>
#include <unordered_map>

#include <gyre/core/offload.hpp>

#include "sql/driver.hpp"
#include "sql/drivers/mariadb_session.hpp"
#include "sql/drivers/server_socket.hpp"

namespace gyre::sql {
namespace {

/// Where the library puts a column's value: as text, unless that would lose some of it.
struct Column {
  std::string text = std::string(256, '\0');
  double real = 0;
  unsigned long length = 0;
  my_bool is_null = 0;
  enum_field_types type = MYSQL_TYPE_STRING;

  MYSQL_BIND binding() {
    const bool is_real = type == MYSQL_TYPE_DOUBLE;
    return {.length = &length,
            .is_null = &is_null,
            .buffer = is_real ? static_cast<void*>(&real) : text.data(),
            .buffer_length = is_real ? sizeof real : text.size(),
            .buffer_type = is_real ? MYSQL_TYPE_DOUBLE : MYSQL_TYPE_STRING};
  }

  void add_to(Cells& rows) const {
    if (is_null != 0) {
      rows.add_null();
    } else if (type == MYSQL_TYPE_DOUBLE) {
      rows.add(real);
    } else if (type == MYSQL_TYPE_BIT) {
      std::uint64_t bits = 0;
      for (const char byte : text.substr(0, length)) {
        bits = (bits << 8) | static_cast<unsigned char>(byte);
      }
      rows.add(Cell::Kind::text, std::to_string(bits));
    } else {
      rows.add(Cell::Kind::text, {text.data(), length});
    }
  }
};

MYSQL_BIND binding_of(Cell& cell) {
  switch (cell.kind) {
    case Cell::Kind::null:
      return {.buffer_type = MYSQL_TYPE_NULL};
    case Cell::Kind::integer:
      return {.buffer = &cell.integer, .buffer_type = MYSQL_TYPE_LONGLONG};
    case Cell::Kind::real:
      return {.buffer = &cell.real, .buffer_type = MYSQL_TYPE_DOUBLE};
    default:
      return {.buffer = const_cast<char*>(cell.text.data()),
              .buffer_length = cell.text.size(),
              .buffer_type = cell.kind == Cell::Kind::bytes     ? MYSQL_TYPE_BLOB
                             : cell.kind == Cell::Kind::decimal ? MYSQL_TYPE_NEWDECIMAL
                                                                : MYSQL_TYPE_STRING};
  }
}

class MariadbConnection final : public Connection {
 public:
  MariadbConnection(MariadbSession session, const MariadbLogin& login)
      : login_(login), session_(std::move(session)), socket_(mysql_get_socket(session_.get())) {
    socket_.note_answer();
  }

  // A call that is under way has a stack of its own, which only the call's end unwinds. On a socket
  // that is shut, nothing waits.
  ~MariadbConnection() override {
    if (resume_ || running_) {
      shutdown(socket_.number(), SHUT_RDWR);
    }
    while (resume_ && resume_(MYSQL_WAIT_READ | MYSQL_WAIT_WRITE) != 0) {
    }
    // This detaches the statements, which then close without a word to the server.
    session_.reset();
    for (const auto& [id, statement] : prepared_) {
      mysql_stmt_close(statement);
    }
  }

  Step<> run(std::span<const SharedRequest> batch) override {
    for (const SharedRequest& request : batch) {
      running_ = request;
      request->result.has_run = true;
      try {
        Step<> running =
            request->statement->is_script ? run_script(*request) : run_prepared(*request);
        co_await std::move(running);
      } catch (const Error& refusal) {
        request->result.refuse(refusal);
        // An error does not say whether a transaction is open.
        is_status_known_ = false;
        break;
      }
      is_status_known_ = true;
    }
    if (!is_status_known_) {
      check(co_await call(status_, mysql_ping_start, mysql_ping_cont, session_.get()));
      is_status_known_ = true;
    }
    running_ = {};
    socket_.note_answer();
  }

  bool is_reusable() override {
    return (session_->server_status & SERVER_STATUS_IN_TRANS) == 0 &&
           (session_->server_status & SERVER_STATUS_AUTOCOMMIT) != 0 && socket_.is_silent();
  }

  Step<> interrupt() override {
    return offload_blocking([login = login_, id = mysql_thread_id(session_.get())] {
      mysql_query(open_mariadb(login).get(), fmt::format("KILL {}", id).c_str());
    });
  }

 private:
  // `result` is a member, since the destructor may have to finish the call.
  template <class Result, class Start, class Resume, class Handle, class... Arguments>
  Step<Result> call(Result& result, Start start, Resume resume, Handle* handle,
                    Arguments... arguments) {
    for (int awaited = start(&result, handle, arguments...); awaited != 0;
         awaited = resume_(awaited)) {
      resume_ = std::bind_front(resume, &result, handle);
      awaited &= MYSQL_WAIT_READ | MYSQL_WAIT_WRITE;
      co_await socket_.until_ready((awaited & MYSQL_WAIT_READ) != 0,
                                   (awaited & MYSQL_WAIT_WRITE) != 0);
    }
    resume_ = nullptr;
    co_return result;
  }

  void check(int status, MYSQL_STMT* statement = nullptr) const {
    if (status > 0 && statement != nullptr) {
      throw_mariadb_error(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                          mysql_stmt_error(statement));
    }
    if (status > 0) {
      throw_mariadb_error(mysql_errno(session_.get()), mysql_sqlstate(session_.get()),
                          mysql_error(session_.get()));
    }
  }

  Step<> run_script(Request& request) {
    MYSQL* session = session_.get();
    const std::string& text = request.statement->text;
    int status = co_await call(status_, mysql_real_query_start, mysql_real_query_cont, session,
                               text.data(), text.size());
    while (true) {
      check(std::abs(status));
      if (mysql_field_count(session) > 0) {
        mysql_free_result(
            co_await call(rows_, mysql_store_result_start, mysql_store_result_cont, session));
        check(static_cast<int>(mysql_errno(session)));
      }
      request.result.changes.rows = mysql_affected_rows(session);
      if (mysql_more_results(session) == 0) {
        break;
      }
      status = co_await call(status_, mysql_next_result_start, mysql_next_result_cont, session);
    }
  }

  Step<> close(std::uint64_t id) {
    MYSQL_STMT* statement = prepared_.extract(id).mapped();
    co_await call(flag_, mysql_stmt_close_start, mysql_stmt_close_cont, statement);
  }

  Step<MYSQL_STMT*> prepare(const Statement& wanted) {
    if (prepared_.size() >= most_prepared) {
      co_await close(prepared_.begin()->first);
    }
    MYSQL_STMT* statement = prepared_[wanted.id] = mysql_stmt_init(session_.get());
    std::exception_ptr refusal;
    try {
      check(std::abs(co_await call(status_, mysql_stmt_prepare_start, mysql_stmt_prepare_cont,
                                   statement, wanted.text.data(), wanted.text.size())),
            statement);
      if (mysql_stmt_param_count(statement) != wanted.marks.size()) {
        throw Error(Fault::other, "the server counts its placeholders differently");
      }
      co_return statement;
    } catch (const Error&) {
      refusal = std::current_exception();
    }
    co_await close(wanted.id);
    std::rethrow_exception(refusal);
  }

  Step<> run_prepared(Request& request) {
    const auto found = prepared_.find(request.statement->id);
    MYSQL_STMT* statement = found != prepared_.end() ? found->second : nullptr;
    if (statement == nullptr) {
      statement = co_await prepare(*request.statement);
    }
    arguments_.clear();
    for (std::size_t offset = 0; offset < request.arguments.size();) {
      arguments_.push_back(request.arguments.read(offset));
    }
    bindings_.resize(arguments_.size());
    std::ranges::transform(arguments_, bindings_.begin(), binding_of);
    check(mysql_stmt_bind_param(statement, bindings_.data()), statement);
    co_await call(status_, mysql_stmt_execute_start, mysql_stmt_execute_cont, statement);
    // The library cannot read a result that has gained columns, nor get past it.
    request.result.was_stale =
        mysql_stmt_errno(statement) == CR_NEW_STMT_METADATA && request.statement->is_plain_read;
    check(std::abs(status_), statement);
    if (mysql_stmt_field_count(statement) > 0) {
      request.result.changes.rows = co_await fetch(statement, &request);
    } else {
      const auto id = static_cast<std::int64_t>(mysql_stmt_insert_id(statement));
      request.result.changes = {mysql_stmt_affected_rows(statement),
                                id != 0 ? std::optional(id) : std::nullopt};
    }
    // A procedure has further results.
    while (mysql_stmt_more_results(statement) != 0) {
      check(co_await call(status_, mysql_stmt_next_result_start, mysql_stmt_next_result_cont,
                          statement),
            statement);
      if (mysql_stmt_field_count(statement) > 0) {
        co_await fetch(statement, nullptr);
      }
    }
  }

  void bind_columns(MYSQL_STMT* statement) {
    bindings_.resize(columns_.size());
    std::ranges::transform(columns_, bindings_.begin(), &Column::binding);
    check(mysql_stmt_bind_result(statement, bindings_.data()), statement);
  }

  // Gives the number of rows. With no request, they are dropped.
  Step<std::uint64_t> fetch(MYSQL_STMT* statement, Request* request) {
    columns_.assign(mysql_stmt_field_count(statement), {});
    const MYSQL_FIELD* field = mariadb_stmt_fetch_fields(statement);
    for (Column& column : columns_) {
      if (request != nullptr) {
        request->result.columns.emplace_back(field->name);
      }
      column.type = field->type == MYSQL_TYPE_FLOAT ? MYSQL_TYPE_DOUBLE : field->type;
      ++field;
    }
    bind_columns(statement);
    for (std::uint64_t count = 0;; ++count) {
      const int status =
          co_await call(status_, mysql_stmt_fetch_start, mysql_stmt_fetch_cont, statement);
      if (status == MYSQL_NO_DATA) {
        co_return count;
      }
      check(static_cast<int>(status == 1), statement);
      if (request != nullptr) {
        take_row(statement, request->result.rows);
        if (request->result.rows.size() >= request->row_limit()) {
          co_await request->relieve();
        }
      }
    }
  }

  void take_row(MYSQL_STMT* statement, Cells& rows) {
    bool has_grown = false;
    for (unsigned index = 0; index < columns_.size(); ++index) {
      Column& column = columns_[index];
      if (column.is_null == 0 && column.length > column.text.size()) {
        column.text.resize(column.length);
        MYSQL_BIND binding = column.binding();
        check(mysql_stmt_fetch_column(statement, &binding, index, 0), statement);
        has_grown = true;
      }
      column.add_to(rows);
    }
    if (has_grown) {
      bind_columns(statement);
    }
  }

  const MariadbLogin& login_;
  MariadbSession session_;
  ServerSocket socket_;
  std::unordered_map<std::uint64_t, MYSQL_STMT*> prepared_;
  bool is_status_known_ = true;
  // What the call that is under way uses.
  std::function<int(int)> resume_;
  SharedRequest running_;
  std::vector<Cell> arguments_;
  std::vector<Column> columns_;
  std::vector<MYSQL_BIND> bindings_;
  int status_ = 0;
  my_bool flag_ = 0;
  MYSQL_RES* rows_ = nullptr;
};

class MariadbDriver final : public Driver {
 public:
  explicit MariadbDriver(const Options& options) : login_(options) {}

  // The library looks up names and reads certificates without yielding.
  Step<std::unique_ptr<Connection>> connect() override {
    MariadbSession session = co_await offload_blocking(open_mariadb, login_);
    co_return std::make_unique<MariadbConnection>(std::move(session), login_);
  }

 private:
  MariadbLogin login_;
};

}  // namespace
}  // namespace gyre::sql

gyre::sql::Driver* gyre_mariadb_driver(const gyre::sql::Options& options) {
  return new gyre::sql::MariadbDriver(options);
}
