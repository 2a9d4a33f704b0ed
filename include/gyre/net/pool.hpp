// Lends connections of any kind, opening them as they are needed, up to a bound.
//
// A connection goes back only if its user returns normally. After an exception or a cancellation it
// may be halfway through an exchange, so it is closed, and the next user never sees a stray reply.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>

#include <gyre/core/erased.hpp>
#include <gyre/core/step.hpp>
#include <gyre/core/time.hpp>

namespace gyre::net {

struct PoolOptions {
  std::size_t max_size = 16;
  /// More callers than this fail at once with `overloaded`.
  std::size_t max_waiting = 10'000;
  /// How long a caller waits for its turn, before it fails with `overloaded`.
  Duration wait_timeout = std::chrono::seconds(30);
  /// A connection is closed after this long unused, or when it is next free after this long in all.
  Duration max_idle = std::chrono::seconds(60);
  Duration max_age = std::chrono::hours(1);
  /// What the metrics call it. Pools of one name are added up.
  std::string name = "unnamed";
};

/// The compiled core of a Pool.
class AnyPool {
 public:
  /// One place in the pool, with or without its connection.
  class Lease {
   public:
    explicit Lease(AnyPool& pool) : pool_(pool) {}
    Lease(const Lease&) = delete;
    ~Lease();

    Step<> acquire();
    void fill(Erased opened);
    void keep() { is_kept_ = true; }

    Erased connection;

   private:
    AnyPool& pool_;
    TimePoint opened_at_;
    bool has_place_ = false;
    bool is_kept_ = false;
  };

  AnyPool(const PoolOptions& options, bool (*is_reusable)(void* connection));
  AnyPool(AnyPool&& other) noexcept;
  ~AnyPool();

  /// Changes `max_size`. Connections beyond it are closed as they come free.
  void resize(std::size_t max_size);

  std::size_t in_use() const;
  std::size_t idle() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// It belongs to the loop on which it is first used, and has to outlive its users. If `Connection`
/// has `is_reusable()`, one that says no is not lent again.
template <class Connection>
class Pool : public AnyPool {
 public:
  explicit Pool(std::function<Step<Connection>()> open, const PoolOptions& options = {})
      : AnyPool(options, check), open_(std::move(open)) {}

  /// Waits for a connection, first come first served, and awaits `work(connection)`. A failure to
  /// open one is thrown to this caller alone.
  template <class Work>
  std::invoke_result_t<Work&, Connection&> use(Work work) {
    Lease lease(*this);
    co_await lease.acquire();
    if (!lease.connection) {
      // Not inside the new-expression, whose memory a destroyed Step would not free.
      Connection opened = co_await open_();
      lease.fill(Erased(new Connection(std::move(opened))));
    }
    Connection& connection = *static_cast<Connection*>(lease.connection.get());
    if constexpr (std::is_void_v<Awaited<decltype(work(connection))>>) {
      co_await work(connection);
      lease.keep();
    } else {
      auto result = co_await work(connection);
      lease.keep();
      co_return result;
    }
  }

 private:
  static bool check([[maybe_unused]] void* connection) {
    if constexpr (requires(Connection& typed) { typed.is_reusable(); }) {
      return static_cast<Connection*>(connection)->is_reusable();
    }
    return true;
  }

  std::function<Step<Connection>()> open_;
};

}  // namespace gyre::net
