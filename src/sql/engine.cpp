#include "sql/engine.hpp"

#include <fmt/core.h>

#include <filesystem>

#include <gyre/core/loop.hpp>

#include "app/runtime.hpp"
#include "app/version.hpp"
#include "sql/migrate.hpp"

namespace gyre::sql {
namespace {

constexpr std::size_t most_statements = 4096;

std::string file_of(std::string_view url, const std::string& folder) {
  url.remove_prefix(url.find(':') + 1);
  url.remove_prefix(url.starts_with("//") ? 2 : 0);
  if (url.empty() || url.ends_with(":memory:")) {
    throw gyre::Error(Code::invalid_argument,
                      R"(name a file, as in "sqlite:shop.db": connections cannot share memory)");
  }
  return std::filesystem::absolute(std::filesystem::path(folder) / url);
}

// Closing the last connection to a SQLite file checkpoints it, which would hold up the loop.
net::PoolOptions pool_options(const Options& options, Dialect dialect, std::string_view name) {
  if (options.pool_size == 0 || options.connect_timeout <= Duration::zero()) {
    throw gyre::Error(Code::invalid_argument, "pool_size and connect_timeout must be above 0");
  }
  net::PoolOptions pool{.max_size = options.pool_size, .name = fmt::format("sql {}", name)};
  if (dialect == Dialect::sqlite) {
    pool.max_idle = pool.max_age = forever;
  }
  return pool;
}

Step<> try_to(Step<> step) {
  try {
    co_await std::move(step);
  } catch (const gyre::Error&) {
    // Ignored: the server also stops once it finds the connection closed.
  }
}

}  // namespace

Engine::Engine(Loop& loop, Options options, const std::string& folder, std::string_view name)
    : loop_(loop),
      options_(std::move(options)),
      dialect_(options_.url ? dialect_of(options_.url->reveal()) : Dialect::sqlite),
      pool_(pool_options(options_, dialect_, name),
            [](void* connection) { return static_cast<Connection*>(connection)->is_reusable(); }),
      work_(loop) {
  if (dialect_ == Dialect::sqlite) {
    options_.url = Secret(
        file_of(options_.url ? options_.url->reveal() : fmt::format("sqlite:{}.db", name), folder));
  }
  driver_ = make_driver(dialect_, options_);
}

void Engine::share_among(unsigned worker_count) {
  pool_.resize(options_.pool_size / worker_count);
}

std::shared_ptr<Statement> Engine::statement(std::string_view text) {
  if (const auto found = statements_.find(text); found != statements_.end()) {
    return found->second;
  }
  if (statements_.size() >= most_statements) {
    statements_.clear();
  }
  auto parsed = std::make_shared<Statement>(Statement::parse(text, dialect_));
  parsed->id = ++last_id_;
  statements_.emplace(text, parsed);
  return parsed;
}

SharedRequest Engine::script(std::string text) const {
  const SharedRequest request(new Request);
  request->statement =
      std::make_shared<Statement>(Statement{.text = std::move(text), .is_script = true});
  request->max_result = options_.max_result.bytes;
  return request;
}

// MariaDB's client has no pipeline, so sharing would only make its reads take turns.
void Engine::submit(const SharedRequest& request) {
  if (!request->statement->can_share() || request->is_streamed || dialect_ == Dialect::mariadb) {
    Line::start(*this, false)->submit(request);
    return;
  }
  if (!sharing_ || !sharing_->has_room()) {
    sharing_ = Line::start(*this, false);
  }
  sharing_->submit(request);
}

Step<std::unique_ptr<Connection>> Engine::connect() {
  const TimePoint asked_at = loop_.read_clock();
  const Semaphore::Permit permit = co_await connecting_.acquire();
  if (last_failure_ && last_failed_at_ > asked_at) {
    throw *last_failure_;
  }
  try {
    std::unique_ptr<Connection> connection = co_await driver_->connect();
    for (const std::string& text : options_.on_connect) {
      const SharedRequest request = script(text);
      co_await connection->run({&request, 1});
      if (request->result.refusal) {
        throw gyre::Error(Code::internal, "on_connect: " + request->result.refusal->detail());
      }
    }
    co_return connection;
  } catch (const gyre::Error& error) {
    last_failure_ = error;
    last_failed_at_ = loop_.read_clock();
    throw;
  }
}

void Engine::interrupt(Connection& connection) {
  work_.adopt(try_to(connection.interrupt()));
}

Database::Database(Loop& loop, const Options& options)
    : Database(new Engine(loop, options, ".", "gyre")) {}

Database::Database(Engine* engine) : Sql(engine->handle()), engine_(engine) {}

Step<std::vector<std::string>> Database::migrate() const {
  std::vector<std::string> names;
  co_await sql::migrate(*static_cast<Engine*>(engine_.get()),
                        [&](const std::string& name) { names.push_back(name); });
  co_return names;
}

}  // namespace gyre::sql

namespace gyre {

sql::Dialect Sql::dialect() const {
  return detail::injected(target_.engine, "Sql").dialect();
}

Sql Sql::inject(const Injection& injection) {
  const Runtime& runtime = injection.version.runtime();
  return injection.version
      .resource<sql::Engine, sql::Options>("sql", injection.name,
                                           [&](sql::Options options) {
                                             return std::make_shared<sql::Engine>(
                                                 runtime.loop(), std::move(options),
                                                 runtime.state_dir(), injection.name);
                                           })
      .handle();
}

}  // namespace gyre
