// What is behind a Socket and a Pipe: a connection's protocol that keeps input until it is asked
// for, or hands it to events. It outlives the connection, and remembers how that ended.
#pragma once

#include <gyre/core/wait_queue.hpp>
#include <gyre/net/connection.hpp>
#include <gyre/net/pipe.hpp>

namespace gyre::net {

class Endpoint final : private Protocol, private Timer, private Task {
 public:
  Endpoint(Connection& connection, Duration idle_timeout);
  ~Endpoint() override { let_go(); }

  /// Its Socket has gone, but not what watches over it. It lets go once that has had its say.
  void drop();
  /// The code that was using it has failed, so the peer must not take what it has for the whole.
  void abandon();

  /// Throws how the connection has ended, if it has.
  Connection& connection() const;
  /// For a protocol that takes the connection over. It must be reusable.
  Connection& give_up() { return *std::exchange(connection_, nullptr); }
  bool is_open() const { return connection_ != nullptr && connection_->is_open(); }
  bool is_reusable() const {
    return is_open() && !has_ended_ && !has_ended_output_ && input_.empty();
  }
  void check() const;
  void set_idle_timeout(Duration span);

  /// Returns with `count` bytes waiting, or at the end of the input.
  Step<> fill(std::size_t count);
  std::size_t waiting() const { return input_.size(); }
  std::string take(std::size_t most);
  /// What is waiting, until the next wait or `skip`.
  std::string_view peek() const { return input_.view(); }
  void skip(std::size_t count);
  /// Whether the input has ended without the mark that a filter puts at a true end.
  bool may_be_truncated() const { return may_be_truncated_; }

  Buffer& output();
  bool is_congested() const { return connection_ != nullptr && connection_->is_congested(); }
  Step<> drained();
  void end_output();
  Step<> close();
  void reset();
  void push(std::unique_ptr<Filter> filter);
  Step<> handshake();

  void set_codec(std::unique_ptr<AnyCodec> codec);
  AnyCodec& codec() const { return *codec_; }
  Step<bool> decode_next();

  /// Keeps a copy of the input until `forget_input`, so that the connection can be passed on whole.
  void remember_input() { remembered_ = std::make_unique<Buffer>(); }
  void forget_input() { remembered_.reset(); }
  void move_to(std::uint16_t slot);

  void set_events(PipeEvents* events);
  void set_paused(bool is_paused);
  /// For a writer that has a bound of its own.
  void always_write() { writes_without_bound_ = true; }
  void always_read() { reads_when_congested_ = true; }
  void finish();
  Step<> until_events_end();

 private:
  std::size_t on_input(Connection& connection, std::span<char> bytes) override;
  void on_input_ended(Connection& connection) override;
  void on_established(Connection& connection) override;
  void on_drained(Connection& connection) override;
  void on_timeout(Connection& connection) override;
  void on_shutdown(Connection& connection) override;
  void on_closed(Connection& connection, int error) override;
  void on_timer() override;
  void on_turn() override;

  enum class Next { message, nothing_yet, end };
  Next decode();
  void hand_over();
  void ask_for_input();
  void announce();
  void renew_timeout();
  void fail(const Error& error);
  void let_go();

  Loop& loop_;
  Connection* connection_;
  Duration idle_timeout_;
  Buffer input_;
  std::unique_ptr<Buffer> remembered_;
  std::unique_ptr<AnyCodec> codec_;
  PipeEvents* events_ = nullptr;
  // Whatever waits looks again when it is woken.
  WaitQueue readers_;
  WaitQueue writers_;
  std::unique_ptr<Error> failure_;
  TimePoint last_input_;
  TimePoint last_output_;
  bool is_established_;
  bool is_dropped_ = false;
  bool is_behind_with_own_output_ = false;
  bool writes_without_bound_ = false;
  bool has_ended_ = false;
  bool has_ended_output_ = false;
  bool has_sent_all_ = false;
  bool may_be_truncated_ = false;
  bool is_holding_back_ = false;
  bool is_stopping_ = false;
  bool is_paused_ = false;
  bool is_finished_ = false;
  bool reads_when_congested_ = false;
};

}  // namespace gyre::net
