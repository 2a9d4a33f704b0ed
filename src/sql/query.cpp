// The caller's side of a statement and of a transaction.

#include <fmt/core.h>

#include <gyre/core/loop.hpp>
#include <gyre/sql/sql.hpp>

#include "observe/outcall.hpp"
#include "reflect/wording.hpp"
#include "sql/engine.hpp"

namespace gyre::sql::detail {
namespace {

// SQLite's default limit, which is the lowest of the three.
constexpr std::size_t most_arguments = 32'766;

[[noreturn]] void refuse(std::string_view text, std::string_view problem) {
  throw gyre::Error(Code::internal,
                    fmt::format("the statement {} {}", reflect::quote(text), problem));
}

// "IN (NULL)" is true of nothing, as it should be. So is "NOT IN (NULL)", which should be of all.
std::string expand_lists(std::string_view text, const Statement& statement,
                         std::span<const std::size_t> counts) {
  std::string expanded;
  std::size_t copied = 0;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const Statement::Mark& mark = statement.marks[index];
    if (counts[index] == 0 && mark.follows_not_in) {
      refuse(text, "is given an empty list for NOT IN");
    }
    expanded += text.substr(copied, mark.offset - copied);
    expanded += counts[index] == 0 ? "NULL" : "?";
    for (std::size_t more = 1; more < counts[index]; ++more) {
      expanded += ",?";
    }
    copied = mark.offset + 1;
  }
  return expanded += text.substr(copied);
}

SharedRequest bind(Engine& engine, std::string_view text,
                   std::initializer_list<Argument> arguments) {
  const SharedRequest request(new Request);
  request->statement = engine.statement(text);
  request->max_result = engine.options().max_result.bytes;
  if (request->statement->is_control) {
    refuse(text, "would begin or end a transaction; use transaction()");
  }
  if (request->statement->marks.size() != arguments.size()) {
    refuse(text, fmt::format("has {} of the placeholder ?, and is given {} arguments",
                             request->statement->marks.size(), arguments.size()));
  }
  const bool has_lists = std::ranges::any_of(arguments, &Argument::is_list);
  std::vector<std::size_t> counts;
  std::size_t total = 0;
  for (const Argument& argument : arguments) {
    const std::size_t count = add_argument(argument, request->arguments);
    total += count;
    if (has_lists) {
      counts.push_back(count);
    }
  }
  if (total > most_arguments) {
    throw gyre::Error(Code::too_large,
                      fmt::format("a list has more than {} values", most_arguments));
  }
  if (has_lists) {
    request->statement = engine.statement(expand_lists(text, *request->statement, counts));
  }
  return request;
}

void check_current(const Target& target) {
  if (!target.line->is_pinned() || target.line->depth < target.depth) {
    throw gyre::Error(Code::internal,
                      "a transaction's Sql is used after the transaction has ended");
  }
  if (target.line->depth > target.depth) {
    throw gyre::Error(
        Code::internal,
        "a transaction's Sql is used while another is open inside it; use that one's");
  }
}

std::string text_to_begin(Dialect dialect, Isolation isolation) {
  constexpr const char* levels[] = {"", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"};
  const char* level = levels[std::to_underlying(isolation)];
  if (dialect == Dialect::sqlite) {
    // One that took the write lock only later could fail for having read what has changed since.
    return "BEGIN IMMEDIATE";
  }
  if (isolation == Isolation::default_) {
    return "BEGIN";
  }
  return dialect == Dialect::postgresql
             ? fmt::format("BEGIN ISOLATION LEVEL {}", level)
             : fmt::format("SET TRANSACTION ISOLATION LEVEL {}; BEGIN", level);
}

}  // namespace

Query::Query(const Target& target, Text text, std::initializer_list<Argument> arguments, Mode mode)
    : target_(target) {
  Engine& engine = gyre::detail::injected(target.engine, "Sql");
  if (text.view().contains('\0')) {
    refuse(text.view(), "has a zero byte");
  }
  request_ = mode == Mode::script ? engine.script(std::string(text.view()))
                                  : bind(engine, text.view(), arguments);
  request_->is_streamed = mode == Mode::streamed;
  request_->is_provisional = target.depth > 0;
}

Query::~Query() {
  if (request_ && request_->line != nullptr) {
    request_->line->abandon(*request_);
  }
}

void Query::submit() {
  if (target_.line) {
    check_current(target_);
    target_.line->submit(request_);
  } else {
    target_.engine->submit(request_);
  }
}

// Returns with rows to read, or when there will be no more.
Step<> Query::wait_for_news() {
  Request& request = *request_;
  // A statement's values are apart from its text, but a script may hold any.
  const Statement& statement = *request.statement;
  const Outcall outcall({"SQL", statement.is_script ? "script" : std::string_view(statement.text)});
  if (request.stage == Request::Stage::made) {
    submit();
  }
  request.driver.wake_all();
  while (request.stage != Request::Stage::done && request.ready_offset == request.ready.size()) {
    try {
      WaitQueue::Place place(request.caller);
      co_await place;
    } catch (const gyre::Error& cancellation) {
      if (request.stage == Request::Stage::queued || !request.statement->may_write ||
          request.is_provisional) {
        throw;
      }
      throw gyre::Error(
          Code::outcome_unknown,
          "stopped waiting for a statement, which may yet take effect: " + cancellation.message());
    }
  }
  if (request.ready_offset < request.ready.size()) {
    co_return;
  }
  if (request.failure) {
    throw *request.failure;
  }
  if (request.result.refusal) {
    throw *request.result.refusal;
  }
  request.ready = std::exchange(request.result.rows, {});
  request.ready_offset = 0;
}

Step<> Query::collect(const reflect::Type& container, void* rows, std::size_t most) {
  Request& request = *request_;
  Loop& loop = target_.engine->loop();
  for (std::size_t count = 0; count < most; ++count) {
    if (request.ready_offset == request.ready.size()) {
      co_await wait_for_news();
    } else if (count > 0 && loop.over_budget()) {
      co_await yield();
    }
    if (!request.reader && !request.result.columns.empty()) {
      request.reader.emplace(*container.element, request.result.columns);
    }
    if (request.ready_offset == request.ready.size()) {
      break;
    }
    container.add(
        rows, [&](void* row) { request.reader->read(request.ready, request.ready_offset, row); });
  }
}

Step<Changes> Query::execute(Query query) {
  co_await query.wait_for_news();
  co_return query.request_->result.changes;
}

void Query::fail_for_no_row() {
  throw gyre::Error(Code::not_found, "there is no such thing");
}

Transaction::Transaction(const Target& outer) : inner_(outer), owns_line_(!outer.line) {
  if (owns_line_) {
    inner_.line = Line::start(gyre::detail::injected(outer.engine, "Sql"), true);
  }
  check_current(inner_);
  inner_.depth = ++inner_.line->depth;
}

Step<> Transaction::begin(Isolation isolation) {
  const std::string text = inner_.depth == 1 ? text_to_begin(inner_.engine->dialect(), isolation)
                                             : fmt::format("SAVEPOINT gyre{}", inner_.depth);
  Query query(inner_, Text::trusted(text), {}, Query::Mode::script);
  begin_ = query.request_;
  co_await query.wait_for_news();
}

Step<> Transaction::commit() {
  const std::string text =
      inner_.depth == 1 ? "COMMIT" : fmt::format("RELEASE SAVEPOINT gyre{}", inner_.depth);
  Query query(inner_, Text::trusted(text), {}, Query::Mode::script);
  query.request_->role = Request::Role::commit;
  query.request_->is_provisional = inner_.depth > 1;
  co_await query.wait_for_news();
  begin_ = {};
}

Transaction::~Transaction() {
  Line& line = *inner_.line;
  if (begin_ && begin_->stage != Request::Stage::made && !begin_->has_failed()) {
    const SharedRequest rollback = inner_.engine->script(
        inner_.depth == 1 ? "ROLLBACK"
                          : fmt::format("ROLLBACK TO SAVEPOINT gyre{0}; RELEASE SAVEPOINT gyre{0}",
                                        inner_.depth));
    rollback->role = Request::Role::rollback;
    rollback->is_provisional = true;
    rollback->is_abandoned = true;
    line.submit(rollback);
  }
  line.depth = inner_.depth - 1;
  if (owns_line_) {
    line.release();
  }
}

}  // namespace gyre::sql::detail
