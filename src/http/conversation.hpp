// An HTTP/1.1 connection that has something in progress: part of a request, or a Cmd that waits.
// It gives the connection back to the Server, and ends, as soon as that is over.
//
// Requests are taken one at a time, so replies are in order, and a pipelined request sees the
// effects of the one before it. A Cmd that has no use for the body does not wait for it.
#pragma once

#include <gyre/net/connection.hpp>

#include "http/http_exchange.hpp"
#include "http/request_decoder.hpp"

namespace gyre::http {

class Conversation final : public net::Protocol,
                           public Link<Conversation>,
                           public pool::Allocated,
                           private HttpExchange {
 public:
  Conversation(Server& server, net::Connection& connection);

  /// May end the conversation.
  std::size_t on_input(net::Connection& connection, std::span<char> bytes) override;

 private:
  enum class Phase {
    between_requests,
    reading_head,
    guarding,
    reading_body,
    running,
    skipping_body,  // of a request that has had its reply
    closing,
  };

  void on_input_ended(net::Connection& connection) override;
  void on_drained(net::Connection& connection) override;
  void on_timeout(net::Connection& connection) override;
  void on_shutdown(net::Connection& connection) override;
  void on_closed(net::Connection& connection, int error) override;
  void on_finished() override;

  void reply_text(std::string_view text) override;

  const net::Connection& connection() const override;
  bool is_stopping() const override {
    return connection_ == nullptr || connection_->is_shutting_down();
  }
  void write_whole(const ReplyHead& head, std::string_view body) override;
  bool write_stream_head(const ReplyHead& head, std::optional<std::uint64_t> size) override;
  void write_piece(std::string_view bytes) override;
  void write_stream_end() override;
  bool is_congested() const override {
    return connection_ != nullptr && connection_->is_congested();
  }
  bool is_to_head() const override { return manner_.is_head; }
  void hand_over(const ReplyHead& head, std::unique_ptr<Heir> heir) override;
  std::size_t splice_stream(int file, std::uint64_t offset, std::size_t count) override;
  bool can_splice() const override {
    return connection_ != nullptr && connection_->filters() == nullptr;
  }
  Step<std::string_view> receive_body() override;

  void take_head(const Head& head);
  void guard(std::span<const Cmd* const> guards);
  void end_guarding();
  void admit();
  void take_body(std::string_view piece, bool is_last);
  void keep_request();
  void run_cmd();
  void start_step(Step<> step);
  void fail_cmd(const std::exception_ptr& exception);
  void queue_body(std::string_view piece, bool is_last);
  void hold_body();
  void refuse(int status, std::string_view detail);
  void refuse_large_body();
  void finish_request();
  void hang_up();
  void settle();

  bool is_cmd_running() const { return phase_ == Phase::running || phase_ == Phase::guarding; }
  bool is_body_worth_skipping() const;
  bool move_to_owner();
  bool must_close() const;
  Manner manner();

  net::Connection* connection_;  // null once it has closed under a running Cmd
  RequestDecoder decoder_;
  Phase phase_ = Phase::between_requests;
  Manner manner_;
  Framing framing_ = Framing::no_body;
  bool is_nested_ = false;  // A caller further up the stack will settle.
  bool has_more_input_ = false;
  bool has_answered_ = false;
  bool had_body_ = false;
  bool is_close_agreed_ = false;  // The client has said that this request is its last.
  bool is_moving_ = false;
  bool is_body_flowing_ = false;  // Input goes on under a running Cmd, which reads it.
  bool is_continue_owed_ = false;
  bool has_input_ended_ = false;
  std::uint64_t body_size_ = 0;
  std::uint64_t max_body_ = 0;
  Head kept_head_;
  Buffer kept_head_bytes_;
  Buffer kept_body_;
  std::unique_ptr<Heir> heir_;
  Step<> step_;
};

}  // namespace gyre::http
