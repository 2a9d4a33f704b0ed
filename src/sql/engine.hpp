// One database as one worker sees it: its driver, its share of the pool, and its statements.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <gyre/core/scope.hpp>
#include <gyre/core/semaphore.hpp>
#include <gyre/net/pool.hpp>

#include "app/key_hash.hpp"
#include "app/resource.hpp"
#include "sql/line.hpp"

namespace gyre::sql {

class Engine final : public Resource {
 public:
  /// A SQLite file is in `folder`, unless its path is absolute. Without a URL it is <name>.db.
  Engine(Loop& loop, Options options, const std::string& folder, std::string_view name);

  Loop& loop() const { return loop_; }
  Dialect dialect() const { return dialect_; }
  const Options& options() const { return options_; }
  Sql handle() { return Sql({.engine = this}); }

  void share_among(unsigned worker_count) override;

  std::shared_ptr<Statement> statement(std::string_view text);
  SharedRequest script(std::string text) const;

  /// For a request outside any transaction.
  void submit(const SharedRequest& request);

  // For Line.
  net::AnyPool& pool() { return pool_; }
  void adopt(Step<> step) { work_.adopt(std::move(step)); }
  Step<std::unique_ptr<Connection>> connect();
  void interrupt(Connection& connection);

 private:
  Loop& loop_;
  Options options_;
  Dialect dialect_;
  std::unique_ptr<Driver> driver_;
  std::uint64_t last_id_ = 0;
  boost::unordered_flat_map<std::string, std::shared_ptr<Statement>, KeyHash, std::equal_to<>>
      statements_;
  /// Connecting takes a blocking thread, of which a server that is down must not use up all.
  Semaphore connecting_{2};
  std::optional<gyre::Error> last_failure_;
  TimePoint last_failed_at_;
  net::AnyPool pool_;
  gyre::detail::Shared<Line> sharing_;
  Scope work_;
};

}  // namespace gyre::sql
