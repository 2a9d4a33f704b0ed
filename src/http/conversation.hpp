// An HTTP/1.1 connection that has something in progress: part of a request, or a Cmd that waits.
// It gives the connection back to the Server, and ends, as soon as that is over.
//
// Requests are taken one at a time, so replies are in order, and a pipelined request sees the
// effects of the one before it. A Cmd that has no use for the body does not wait for it.
#pragma once

#include <gyre/core/wait_queue.hpp>
#include <gyre/net/connection.hpp>

#include "app/version.hpp"
#include "http/http_exchange.hpp"
#include "http/request_decoder.hpp"

namespace gyre::http {

class Server;

class Conversation final : public net::Protocol,
                           public Link<Conversation>,
                           public pool::Allocated,
                           private HttpExchange,
                           private Context {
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
    streaming,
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
  void reply_done() override;
  const Limits& limits() const override;
  const net::Connection& connection() const override;
  bool is_stopping() const override {
    return connection_ == nullptr || connection_->is_shutting_down();
  }
  void send(const ReplyHead& head, std::string_view body) override;
  void start_stream(const ReplyHead& head, std::string_view first_piece) override;
  Step<> write_stream(std::string_view bytes) override;
  void hand_over(const ReplyHead& head, std::unique_ptr<Heir> heir) override;
  void start_sized_stream(const ReplyHead& head, std::uint64_t size) override;
  std::size_t splice_stream(int file, std::uint64_t offset, std::size_t count) override;
  bool can_splice() const override {
    return connection_ != nullptr && connection_->filters() == nullptr;
  }
  Step<std::string_view> receive_body() override;
  void renew_deadline() override { set_deadline(later(loop().now(), time_allowed())); }

  void take_head(const Head& head);
  bool answer_preflight();
  void guard(std::span<const Cmd* const> guards);
  void end_guarding();
  void admit();
  void take_body(std::string_view piece, bool is_last);
  void answer_unrun();
  void keep_request();
  void run_cmd();
  void start_step(Step<> step);
  void fail_cmd(const std::exception_ptr& exception);
  void send_with_extras(ReplyHead head, std::string_view body);
  Step<> send_postponed();
  void write_whole(const ReplyHead& head, std::string_view body);
  void begin_streaming();
  void write_piece(std::string_view bytes);
  Step<> wait_until_drained();
  Step<> wait_for_client();
  void queue_body(std::string_view piece, bool is_last);
  void hold_body();
  void refuse(int status, std::string_view detail);
  void refuse_large_body();
  void finish_request();
  void hang_up();
  void settle();

  bool is_cmd_running() const {
    return phase_ == Phase::running || phase_ == Phase::streaming || phase_ == Phase::guarding;
  }
  bool is_body_worth_skipping() const;
  bool move_to_owner();
  Duration time_allowed() const;
  bool must_close() const;
  Manner manner();

  Server& server_;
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
  /// Keeps the route and its Cmd, while the request waits for its body or its Cmd.
  Engagement engagement_{*this};
  Head kept_head_;
  Buffer kept_head_bytes_;
  Buffer kept_body_;
  std::unique_ptr<Heir> heir_;
  WaitQueue waiters_;  // for the client to send, or to read
  Step<> step_;
};

}  // namespace gyre::http
