// A request on an HTTP/2 stream: its guards, its body, its Cmd. It ends when the Cmd does.
#pragma once

#include <gyre/core/loop.hpp>

#include "http/http2_stream.hpp"
#include "http/http_exchange.hpp"

namespace gyre::http {

class StreamExchange : public HttpExchange,
                       public Link<StreamExchange>,
                       public pool::Allocated,
                       private Http2Stream::Observer {
 public:
  StreamExchange(Server& server, Http2Stream::Handle stream);

  /// May end the exchange.
  void begin();

  const net::Connection& connection() const final;
  bool is_stopping() const final;

 protected:
  // What another protocol on top of HTTP/2 replaces.
  /// Sets the route, and gives the guards to run. It may answer instead.
  virtual std::span<const Cmd* const> choose_route();
  /// Whether the Cmd has what it needs to start. It is asked again as more comes, and may answer.
  virtual bool is_input_ready();
  void write_whole(const ReplyHead& head, std::string_view body) override;

  /// Has `is_input_ready` asked again then, even with no news.
  void look_again(TimePoint when) { loop().set_timer(look_timer_, when); }
  bool is_congested() const final { return stream_->is_congested(); }
  bool has_answered() const { return !stream_ || stream_->has_output_ended(); }

  /// Null once an Heir has it.
  Http2Stream::Handle stream_;

 private:
  enum class Phase { guarding, reading_body, running, finishing, ended };

  void on_news() final;
  void on_finished() final;

  bool write_stream_head(const ReplyHead& head, std::optional<std::uint64_t> size) final;
  void write_piece(std::string_view bytes) final;
  bool is_to_head() const final { return own_head_.method == "HEAD"; }
  void write_stream_end() final { stream_->end_output(); }
  void hand_over(const ReplyHead& head, std::unique_ptr<Heir> heir) final;
  std::size_t splice_stream(int /*file*/, std::uint64_t /*offset*/, std::size_t /*count*/) final {
    return 0;
  }
  bool can_splice() const final { return false; }
  Step<std::string_view> receive_body() final;

  void advance();
  bool take_next_phase();
  void refuse_unfit_head();
  void guard(std::span<const Cmd* const> guards);
  void run_cmd();
  void start_step(Step<> step);
  void write_head(const ReplyHead& head, std::optional<std::uint64_t> size, bool has_body);
  void ask_for_body(std::uint64_t size_so_far);
  void on_body_late();

  Head own_head_;
  Phase phase_ = Phase::guarding;
  bool is_waiting_for_step_ = false;
  bool is_awaiting_body_ = false;
  bool is_nested_ = false;  // A caller further up the stack will advance.
  std::uint64_t body_size_ = 0;
  std::uint64_t timed_steps_ = 0;
  MemberTimer<StreamExchange, &StreamExchange::on_body_late> body_timer_{*this};
  MemberTimer<StreamExchange, &StreamExchange::on_news> look_timer_{*this};
  std::unique_ptr<Heir> heir_;
  Step<> step_;
};

}  // namespace gyre::http
