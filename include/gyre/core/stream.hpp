// A connected socket, as an event handler. Output gathers during a turn and leaves in one send.
// Input is shown in the loop's own buffer, and copied only if the handler leaves some unread, so
// a stream at rest owns no memory.
//
// Back-pressure: stop writing while `is_congested`, until `on_drained`; `pause_input` makes the
// peer wait. A stream may be destroyed at any time, except inside its own callbacks other than
// `on_closed`.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <gyre/core/filter_stack.hpp>
#include <gyre/core/io_handle.hpp>

namespace gyre {

class Stream : public IoHandle {
 public:
  static constexpr std::size_t congestion_threshold = std::size_t{256} * 1024;

  /// Append to this; it is sent as the turn ends. Nothing is sent after `end_output` or `close`
  /// has taken effect. The reference is for immediate use.
  Buffer& output() {
    schedule();
    return output_;
  }

  /// Sends what was written and then part of a file, with no copy, as far as the socket takes them
  /// at once. Returns how much of the file went. Only with no filters, and for pages in memory.
  std::size_t send_file(int file, std::uint64_t offset, std::size_t count);
  /// Like appending to `output`, but a large piece goes at once, with no copy, if it can.
  void write_through(std::string_view bytes);

  std::size_t unsent() const {
    return output_.size() + in_flight_ + (filters_ ? filters_->unsent_size() : 0);
  }
  bool is_congested() const { return unsent() >= congestion_threshold; }

  bool has_unread() const { return unread_size() > 0; }

  /// What `on_input` has left. Valid until the stream is next used; `on_closed` may read it.
  std::string_view unread() const { return unread_.view(); }

  /// Adds a filter on top, for what is written from now on and for all input that `on_input` has
  /// not used, behind `already_read`. A call from `on_input` makes `wants_input` false.
  void push_filter(std::unique_ptr<Filter> filter, std::string_view already_read = {});

  /// For a stream that will write no more: ends the filters' output now, so that their code, which
  /// may be a module's, is not needed while the stream lingers.
  void seal_filters() {
    if (filters_) {
      filters_->seal(output_);
    }
  }

  /// Stops receiving, and then gives the socket to `on_left` with all of its unused input, behind
  /// `already_read`. Only for a stream that `can_leave`. `on_closed` follows, as it does alone if
  /// the connection fails first.
  void leave(std::string_view already_read = {});
  bool can_leave() const { return life_ == Life::open && !filters_ && unsent() == 0; }

  /// Input that an earlier owner of the socket had read.
  void preload(std::string_view bytes);

  /// Null if there are none.
  const FilterStack* filters() const { return filters_.get(); }

  /// Holds input back. Once 64 KiB is waiting, the socket is no longer read.
  void pause_input() { is_paused_ = true; }
  bool is_paused() const { return is_paused_; }

  /// Ends a pause. Whatever is unread is shown again, later, even if nothing has been added.
  void resume_input();

  /// Whether `on_input` should go on to its next message.
  bool wants_input() const { return !is_paused_ && !is_revisit_due_ && is_open(); }

  /// Sends what was written, then the end of the stream. Input goes on.
  void end_output();
  bool has_sent_end() const { return life_ == Life::output_ended; }

  /// Sends what was written, then closes. Input is discarded meanwhile.
  void close();

  /// Resets the connection, and drops what is unsent. `on_closed` follows with `error`.
  void abort(int error);

  /// False once `close` or `abort` has been called, or the connection has failed.
  bool is_open() const { return life_ < Life::leaving; }

 protected:
  /// Starts to receive.
  Stream(Loop& loop, Descriptor socket);

  /// Bytes written that the peer has yet to acknowledge, here or in the kernel.
  std::size_t undelivered() const;
  /// Counts the bytes written to the kernel, wrapping around.
  std::uint32_t sent_total() const { return sent_total_; }

  /// Returns how many bytes it has used. The rest are shown again, in front of what comes next.
  /// The bytes may be changed, and are valid until it returns.
  virtual std::size_t on_input(std::span<char> bytes) = 0;

  /// The peer will send no more, and all that it sent has been shown.
  virtual void on_input_ended() { close(); }

  /// The filters have finished their handshakes.
  virtual void on_established() {}

  /// The stream is no longer congested, or has sent the end of its output.
  virtual void on_drained() {}

  virtual void on_left(Descriptor /*socket*/, std::string_view /*unread*/) {}

  /// The last call, never made from inside another. `error` is an errno, or 0 after `close`.
  /// It is EPROTO if a filter has failed.
  virtual void on_closed(int error) = 0;

 private:
  enum class Life : std::uint8_t {
    open,
    ending_output,
    output_ended,
    leaving,
    closing,
    failed,
    closed
  };
  enum class Receiving : std::uint8_t { running, stopped, ended, end_reported };
  enum class Sending : std::uint8_t { idle, in_flight, awaiting_room };

  void on_received(std::span<char> bytes) final;
  void on_receive_ended(int error) final;
  void on_sent(int result, Buffer bytes) final;
  void on_ready(Readiness readiness) final;
  void on_turn() final;

  void schedule() {
    if (!is_posted()) {
      post();
    }
  }
  void post();
  std::size_t unread_size() const {
    return unread_.size() + (filters_ ? filters_->undecoded_size() : 0);
  }
  Buffer& outgoing() { return filters_ ? filters_->wire() : output_; }
  void show_unread();
  void show_filtered();
  void encode_output();
  void finish_leaving();
  void close_if_filter_failed();
  void settle_input();
  void settle_output();
  void fail(int error);

  Life life_ : 3 = Life::open;
  Receiving receiving_ : 2 = Receiving::running;
  Sending sending_ : 2 = Sending::idle;
  bool is_paused_ = false;
  bool is_revisit_due_ = false;
  std::uint8_t error_ = 0;
  Buffer unread_;
  Buffer output_;
  std::unique_ptr<FilterStack> filters_;
  std::uint32_t in_flight_ = 0;
  std::uint32_t sent_total_ = 0;
};

}  // namespace gyre
