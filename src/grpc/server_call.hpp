// One gRPC call that is being served: an HTTP/2 exchange whose body is messages, and whose every
// outcome is a status.
#pragma once

#include <gyre/grpc/server.hpp>

#include "grpc/framing.hpp"
#include "http/stream_exchange.hpp"

namespace gyre::grpc {

class Server;

class ServerCall final : public http::StreamExchange {
 public:
  ServerCall(const Server& server, http::Server& http, http::Http2Stream::Handle stream)
      : StreamExchange(http, std::move(stream)), own_server_(server) {}

  static ServerCall& of(Exchange& exchange) { return static_cast<ServerCall&>(exchange); }

  void read_request(detail::Incoming request) { reader_.take(stream_->input(), request); }
  Step<bool> read_next(detail::Incoming request, bool ends_on_stop = false);
  void write(detail::Outgoing reply);
  Step<> until_drained();
  /// Returns once `is_stopping`.
  Step<> until_stopping();
  void reply_done() override;

 private:
  friend class Call;

  std::span<const Cmd* const> choose_route() override;
  bool is_input_ready() override;
  void renew_deadline() override;
  bool answer_failure(const std::exception_ptr& exception) override;
  void send_problem(const http::Problem& problem, std::span<const http::Header> headers) override;
  void write_whole(const http::ReplyHead& head, std::string_view body) override;

  void read_head();
  Status status_of(const std::exception_ptr& exception);
  void send_head(std::string_view trailer_lines = {});
  void finish(const Status& status);

  const Server& own_server_;
  MessageReader reader_{0, {}};
  TimePoint deadline_ = never;
  Buffer trailers_;
  bool has_sent_head_ = false;
  bool accepts_gzip_ = false;
  bool compresses_ = false;
  bool has_announced_gzip_ = false;
};

}  // namespace gyre::grpc
