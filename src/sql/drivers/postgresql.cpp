// The driver for PostgreSQL, on libpq in pipeline mode. A batch leaves in one send, with one Sync.

#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include <gyre/core/offload.hpp>

#include "sql/driver.hpp"
#include "sql/drivers/server_socket.hpp"

namespace gyre::sql {
namespace {

// From pg_type.dat.
constexpr Oid boolean_type = 16;
constexpr Oid bytes_type = 17;

struct Free {
  void operator()(PGconn* connection) const { PQfinish(connection); }
  void operator()(PGresult* result) const { PQclear(result); }
  void operator()(PGcancel* cancel) const { PQfreeCancel(cancel); }
  void operator()(unsigned char* memory) const { PQfreemem(memory); }
};
using Session = std::unique_ptr<PGconn, Free>;
using Answer = std::unique_ptr<PGresult, Free>;

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

Error refusal_in(const PGresult* answer) {
  const auto field = [&](int code) -> std::string {
    const char* text = PQresultErrorField(answer, code);
    return text != nullptr ? text : "";
  };
  constexpr std::pair<std::string_view, Fault> faults[] = {
      {"23505", Fault::unique},     {"23503", Fault::foreign_key}, {"23001", Fault::foreign_key},
      {"23502", Fault::not_null},   {"23514", Fault::check},       {"40001", Fault::contention},
      {"40P01", Fault::contention}, {"55P03", Fault::contention}};
  const std::string state = field(PG_DIAG_SQLSTATE);
  const auto* found = std::ranges::find(faults, state, [](const auto& each) { return each.first; });
  return {found != std::end(faults) ? found->second : Fault::other,
          state.empty() ? first_line(PQresultErrorMessage(answer)) : field(PG_DIAG_MESSAGE_PRIMARY),
          state, state == "23502" ? field(PG_DIAG_COLUMN_NAME) : field(PG_DIAG_CONSTRAINT_NAME)};
}

void add_value(const PGresult* answer, int row, int column, Cells& rows) {
  const char* text = PQgetvalue(answer, row, column);
  if (PQgetisnull(answer, row, column) != 0) {
    rows.add_null();
  } else if (PQftype(answer, column) == boolean_type) {
    rows.add(std::int64_t{*text == 't'});
  } else if (PQftype(answer, column) == bytes_type) {
    std::size_t size = 0;
    const std::unique_ptr<unsigned char, Free> bytes(
        PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size));
    rows.add(Cell::Kind::bytes, {reinterpret_cast<const char*>(bytes.get()), size});
  } else {
    rows.add(Cell::Kind::text, {text, static_cast<std::size_t>(PQgetlength(answer, row, column))});
  }
}

void take_rows(PGresult* answer, Request::Result& result) {
  const int count = PQnfields(answer);
  for (auto column = static_cast<int>(result.columns.size()); column < count; ++column) {
    result.columns.emplace_back(PQfname(answer, column));
  }
  for (int row = 0; row < PQntuples(answer); ++row) {
    for (int column = 0; column < count; ++column) {
      add_value(answer, row, column, result.rows);
    }
  }
  if (PQresultStatus(answer) != PGRES_SINGLE_TUPLE) {
    const std::string_view changed = PQcmdTuples(answer);
    std::from_chars(changed.begin(), changed.end(), result.changes.rows);
  }
}

/// A request's arguments as libpq takes them: as text, but for bytes.
class Parameters {
 public:
  /// False if one is text with a zero byte, at which libpq would cut it short.
  bool fill(const Cells& arguments) {
    spelled_.clear();
    for (std::size_t offset = 0; offset < arguments.size();) {
      const Cell cell = arguments.read(offset);
      if (cell.kind == Cell::Kind::text && cell.text.contains('\0')) {
        return false;
      }
      spell(cell);
    }
    values.clear();
    lengths.clear();
    formats.clear();
    for (std::size_t offset = 0, own = 0; offset < arguments.size();) {
      const Cell given = arguments.read(offset);
      const Cell spelled = spelled_.read(own);
      const std::string_view text = spelled.kind != Cell::Kind::null ? spelled.text : given.text;
      values.push_back(text.data());
      lengths.push_back(static_cast<int>(text.size()));
      formats.push_back(given.kind == Cell::Kind::bytes ? 1 : 0);
    }
    return true;
  }

  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;

 private:
  void spell(const Cell& cell) {
    if (cell.kind == Cell::Kind::integer) {
      const fmt::format_int digits(cell.integer);
      spelled_.add(Cell::Kind::text, {digits.data(), digits.size()});
    } else if (cell.kind == Cell::Kind::real) {
      spelled_.add(Cell::Kind::text, fmt::format("{}", cell.real));
    } else if (cell.kind == Cell::Kind::time) {
      spelled_.add(Cell::Kind::text, fmt::format("{}+00", cell.text));
    } else {
      spelled_.add_null();
    }
  }

  Cells spelled_;
};

class PostgresConnection final : public Connection {
 public:
  explicit PostgresConnection(Session session)
      : session_(std::move(session)), socket_(PQsocket(session_.get())) {
    PQsetnonblocking(session_.get(), 1);
    socket_.note_answer();
  }

  Step<> run(std::span<const SharedRequest> batch) override {
    expected_.clear();
    if (batch.front()->statement->is_script) {
      require(PQexitPipelineMode(session_.get()));
      require(PQsendQuery(session_.get(), batch.front()->statement->text.c_str()));
      expected_.push_back({&*batch.front(), Stage::script});
    } else {
      require(PQenterPipelineMode(session_.get()));
      send_batch(batch);
    }
    // Rows come one at a time, unless they are known to be few, so that a result can be bounded.
    return receive(batch.size() == 1 &&
                   (batch[0]->is_streamed || !batch[0]->statement->can_share()));
  }

  bool is_reusable() override {
    return PQtransactionStatus(session_.get()) == PQTRANS_IDLE && socket_.is_silent();
  }

  Step<> interrupt() override {
    return offload_blocking(
        [cancel = std::unique_ptr<PGcancel, Free>(PQgetCancel(session_.get()))] {
          char problem[256];
          PQcancel(cancel.get(), problem, sizeof problem);
        });
  }

 private:
  enum class Stage { deallocate, prepare, execute, script, sync };
  struct Expected {
    Request* request;
    Stage stage;
    bool was_cached = false;
  };

  void require(int has_succeeded) const {
    if (has_succeeded == 0 || PQstatus(session_.get()) == CONNECTION_BAD) {
      throw gyre::Error(Code::unavailable, "the connection to PostgreSQL was lost: " +
                                               first_line(PQerrorMessage(session_.get())));
    }
  }

  void send_batch(std::span<const SharedRequest> batch) {
    PGconn* session = session_.get();
    if (names_made_ - names_freed_ >= most_prepared) {
      require(
          PQsendQueryParams(session, "DEALLOCATE ALL", 0, nullptr, nullptr, nullptr, nullptr, 0));
      expected_.push_back({&*batch.front(), Stage::deallocate});
      prepared_.clear();
      names_freed_ = names_made_;
    }
    for (const SharedRequest& request : batch) {
      if (!parameters_.fill(request->arguments)) {
        request->result.refuse(
            {Fault::other, "text has a zero byte, which PostgreSQL cannot store; use gyre::Bytes",
             "22021"});
        break;
      }
      const auto [entry, is_new] = prepared_.try_emplace(request->statement->id);
      if (is_new) {
        entry->second = fmt::format("g{}", ++names_made_);
        require(PQsendPrepare(session, entry->second.c_str(), request->statement->text.c_str(), 0,
                              nullptr));
        expected_.push_back({&*request, Stage::prepare});
      }
      require(PQsendQueryPrepared(
          session, entry->second.c_str(), static_cast<int>(parameters_.values.size()),
          parameters_.values.data(), parameters_.lengths.data(), parameters_.formats.data(), 0));
      expected_.push_back({&*request, Stage::execute, !is_new});
    }
    require(PQpipelineSync(session));
    // A commit that fails is reported here, after its statement's own answer.
    expected_.push_back({&*batch.back(), Stage::sync});
  }

  Step<> receive(bool is_row_by_row) {
    PGconn* session = session_.get();
    for (const Expected& next : expected_) {
      if (is_row_by_row && next.stage == Stage::execute) {
        PQsetSingleRowMode(session);
      }
      for (bool has_more = true; has_more;) {
        while (PQisBusy(session) != 0) {
          const int unsent = PQflush(session);
          require(static_cast<int>(unsent >= 0));
          if (PQisBusy(session) != 0) {
            co_await socket_.until_ready(true, unsent > 0);
            require(PQconsumeInput(session));
          }
        }
        const Answer answer(PQgetResult(session));
        require(1);
        has_more = answer ? take(answer.get(), next) : next.stage == Stage::sync;
        if (next.request->result.rows.size() >= next.request->row_limit()) {
          co_await next.request->relieve();
        }
      }
    }
    socket_.note_answer();
  }

  // Says whether there is more for the same entry.
  bool take(PGresult* answer, const Expected& expected) {
    Request::Result& result = expected.request->result;
    switch (PQresultStatus(answer)) {
      case PGRES_PIPELINE_SYNC:
        return false;
      case PGRES_COPY_IN:
      case PGRES_COPY_OUT:
      case PGRES_COPY_BOTH:
        throw gyre::Error(Code::internal, "COPY to or from the client is not supported");
      case PGRES_FATAL_ERROR:
        result.refuse(refusal_in(answer));
        // The schema has changed the columns of its result, or someone has deallocated it.
        result.was_stale = expected.was_cached && (result.refusal->sqlstate() == "0A000" ||
                                                   result.refusal->sqlstate() == "26000");
        [[fallthrough]];
      case PGRES_PIPELINE_ABORTED:
        if (expected.stage == Stage::prepare || result.was_stale) {
          prepared_.erase(expected.request->statement->id);
        }
        return true;
      default:
        if (expected.stage == Stage::execute || expected.stage == Stage::script) {
          result.has_run = true;
          take_rows(answer, result);
        }
        return true;
    }
  }

  Session session_;
  ServerSocket socket_;
  std::unordered_map<std::uint64_t, std::string> prepared_;
  std::uint64_t names_made_ = 0;
  std::uint64_t names_freed_ = 0;
  Parameters parameters_;
  std::vector<Expected> expected_;
};

// A later keyword overrides an earlier one, and the URL counts as those that it sets.
Session open_session(const Options& options) {
  const std::string seconds =
      std::to_string(std::chrono::ceil<std::chrono::seconds>(options.connect_timeout).count());
  const char* keywords[] = {"connect_timeout",  "keepalives_idle",           "keepalives_interval",
                            "tcp_user_timeout", "fallback_application_name", "dbname",
                            "password",         "client_encoding",           nullptr};
  const char* values[] = {seconds.c_str(),
                          "10",
                          "5",
                          "30000",
                          "gyre",
                          options.url->reveal().c_str(),
                          options.password ? options.password->reveal().c_str() : "",
                          "UTF8",
                          nullptr};
  Session session(PQconnectdbParams(keywords, values, 1));
  if (PQstatus(session.get()) == CONNECTION_OK) {
    PQsetNoticeProcessor(session.get(), [](void*, const char*) {}, nullptr);
    PQclear(PQexec(session.get(), "SET TimeZone = 'UTC'; SET DateStyle = 'ISO'"));
  }
  if (PQstatus(session.get()) != CONNECTION_OK) {
    throw gyre::Error(Code::unavailable,
                      "cannot connect to PostgreSQL: " + first_line(PQerrorMessage(session.get())));
  }
  return session;
}

class PostgresDriver final : public Driver {
 public:
  explicit PostgresDriver(Options options) : options_(std::move(options)) {
    // libpq's own message would quote the URL, with its password.
    PQconninfoOption* parsed = PQconninfoParse(options_.url->reveal().c_str(), nullptr);
    if (parsed == nullptr) {
      throw gyre::Error(
          Code::invalid_argument,
          R"(expected a url such as "postgresql://user@host:5432/name?sslmode=verify-full")");
    }
    PQconninfoFree(parsed);
  }

  // libpq looks up names, reads files and derives keys without yielding.
  Step<std::unique_ptr<Connection>> connect() override {
    Session session = co_await offload_blocking(open_session, options_);
    co_return std::make_unique<PostgresConnection>(std::move(session));
  }

 private:
  Options options_;
};

}  // namespace
}  // namespace gyre::sql

gyre::sql::Driver* gyre_postgresql_driver(const gyre::sql::Options& options) {
  return new gyre::sql::PostgresDriver(options);
}
