// `gyre::Sql shop;` is the database of the table [sql.shop] in gyre.toml.
//
// Each call copies its arguments at once. A cancelled caller returns at once: a statement that has
// not been sent never is, and one that has is interrupted. A write outside a transaction, or a
// commit, may have happened by then, and throws `outcome_unknown`, as it does if its connection is
// lost. No write is ever sent twice.
#pragma once

#include <vector>

#include <gyre/app/handle.hpp>
#include <gyre/sql/query.hpp>

namespace gyre {
namespace sql {

enum class Dialect { sqlite, postgresql, mariadb };

/// SQLite's transactions are always serializable.
enum class Isolation { default_, read_committed, repeatable_read, serializable };

/// The rows of a large result, which are fetched only as fast as they are taken. It holds a
/// connection until it has given them all, or is destroyed.
template <class Row>
class Cursor {
 public:
  explicit Cursor(detail::Query query) : query_(std::move(query)) {}

  /// Nothing after the last. A cancelled wait loses no row.
  Step<std::optional<Row>> next() {
    std::optional<Row> row;
    co_await query_.collect(reflect::type_of<std::optional<Row>>(), &row, 1);
    co_return row;
  }

 private:
  detail::Query query_;
};

namespace detail {

/// Rolls back when it is destroyed, unless it has committed.
class Transaction {
 public:
  explicit Transaction(const Target& outer);
  Transaction(const Transaction&) = delete;
  ~Transaction();

  const Target& target() const { return inner_; }
  Step<> begin(Isolation isolation);
  Step<> commit();

 private:
  Target inner_;
  gyre::detail::Shared<Request> begin_;
  bool owns_line_;
};

}  // namespace detail
}  // namespace sql

/// A `Row` is a struct, whose fields take the columns of the same names; a tuple, which takes them
/// in order; or one value, for one column.
class Sql {
 public:
  using IsHandle = void;

  Sql() = default;
  explicit Sql(sql::detail::Target target) : target_(std::move(target)) {}

  template <class Row, class... Arguments>
  Step<std::vector<Row>> query(sql::Text text, const Arguments&... arguments) const {
    return collect<std::vector<Row>>({target_, text, {arguments...}}, SIZE_MAX);
  }

  template <class Row, class... Arguments>
  Step<std::optional<Row>> first(sql::Text text, const Arguments&... arguments) const {
    return collect<std::optional<Row>>({target_, text, {arguments...}}, 1);
  }

  /// The first row. Throws `not_found` if there is none.
  template <class Row, class... Arguments>
  Step<Row> one(sql::Text text, const Arguments&... arguments) const {
    return require<Row>({target_, text, {arguments...}});
  }

  template <class... Arguments>
  Step<sql::Changes> execute(sql::Text text, const Arguments&... arguments) const {
    return Query::execute({target_, text, {arguments...}});
  }

  /// Several statements with no arguments. It stops at the first that fails.
  Step<sql::Changes> execute_script(sql::Text text) const {
    return Query::execute({target_, text, {}, Query::Mode::script});
  }

  template <class Row, class... Arguments>
  sql::Cursor<Row> stream(sql::Text text, const Arguments&... arguments) const {
    return sql::Cursor<Row>({target_, text, {arguments...}, Query::Mode::streamed});
  }

  /// Awaits `work(Sql)`, commits, and gives its result. An exception or a cancellation rolls back.
  /// So does a failed statement, even if its error is caught: to go on after one, put it in a
  /// transaction of its own inside this one.
  template <class Work>
  std::invoke_result_t<Work&, Sql> transaction(Work work, sql::Isolation isolation = {}) const {
    return transact(target_, std::move(work), isolation);
  }

  sql::Dialect dialect() const;

  static Sql inject(const Injection& injection);

 private:
  using Query = sql::detail::Query;

  template <class Rows>
  static Step<Rows> collect(Query query, std::size_t most) {
    Rows rows;
    co_await query.collect(reflect::type_of<Rows>(), &rows, most);
    co_return rows;
  }

  template <class Row>
  static Step<Row> require(Query query) {
    std::optional<Row> row;
    co_await query.collect(reflect::type_of<std::optional<Row>>(), &row, 1);
    if (!row) {
      Query::fail_for_no_row();
    }
    co_return std::move(*row);
  }

  template <class Work>
  static std::invoke_result_t<Work&, Sql> transact(sql::detail::Target target, Work work,
                                                   sql::Isolation isolation) {
    sql::detail::Transaction transaction(target);
    co_await transaction.begin(isolation);
    if constexpr (std::is_void_v<Awaited<std::invoke_result_t<Work&, Sql>>>) {
      co_await work(Sql(transaction.target()));
      co_await transaction.commit();
    } else {
      auto result = co_await work(Sql(transaction.target()));
      co_await transaction.commit();
      co_return result;
    }
  }

  sql::detail::Target target_;
};

}  // namespace gyre
