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

  /// Throws how the connection has ended, if it has.
  Connection& connection() const;
  bool is_open() const { return connection_ != nullptr && connection_->is_open(); }
  bool is_reusable() const { return is_open() && !has_ended_ && input_.empty(); }
  void check() const;

  /// Returns with `count` bytes waiting, or at the end of the input.
  Step<> fill(std::size_t count);
  std::size_t waiting() const { return input_.size(); }
  std::string take(std::size_t most);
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

  void set_events(PipeEvents* events);
  void set_paused(bool is_paused);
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
  void on_turn() override { hand_over(); }

  enum class Next { message, nothing_yet, end };
  Next decode();
  void hand_over();
  void ask_for_input();
  void announce();
  void fail(const Error& error);
  void let_go();

  Loop& loop_;
  Connection* connection_;
  Duration idle_timeout_;
  Buffer input_;
  std::unique_ptr<AnyCodec> codec_;
  PipeEvents* events_ = nullptr;
  // Whatever waits looks again when it is woken.
  WaitQueue readers_;
  WaitQueue writers_;
  std::unique_ptr<Error> failure_;
  TimePoint last_input_;
  TimePoint last_output_;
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
