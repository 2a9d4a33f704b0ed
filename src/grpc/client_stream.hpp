// The HTTP/2 stream of one attempt at a call, read as gRPC: its messages, and how it has ended.
#pragma once

#include <gyre/core/wait_queue.hpp>
#include <gyre/grpc/client.hpp>

#include "grpc/framing.hpp"
#include "http/http2_stream.hpp"
#include "net/backends.hpp"

namespace gyre::grpc {

class ClientStream final : public pool::Allocated, private http::Http2Stream::Observer {
 public:
  /// `waiters` are woken by any news, and outlive the stream.
  ClientStream(std::shared_ptr<net::Backend> backend, http::Http2Stream::Handle stream,
               std::uint64_t max_message, WaitQueue& waiters);

  http::Http2Stream& stream() const { return *stream_; }

  // Each of these three lets the server send more if it gives false. Whatever is wrong with the
  // replies ends the call.
  bool has_message();
  bool has_only_message();
  /// After either has said so.
  bool take(detail::Incoming reply);

  /// Null until the call has ended. Replies may still be waiting.
  const Status* status();
  /// Ends the call at this end.
  void fail(Status status);
  /// If so, ask again after a turn of the loop, whatever the status is.
  bool is_inflating() const { return reader_ && reader_->is_inflating() && !has_failed_here_; }
  /// Tells the policy how the server has done, once that is known.
  void judge(net::Backends& backends, TimePoint now);
  Received received() const;

 private:
  void on_news() override { waiters_->wake_all(); }

  bool has_grpc_head();

  std::shared_ptr<net::Backend> backend_;
  std::uint64_t epoch_ = backend_->epoch;
  http::Http2Stream::Handle stream_;
  std::uint64_t max_message_;
  WaitQueue* waiters_;
  std::optional<MessageReader> reader_;
  std::optional<Status> status_;
  bool is_judged_ = false;
  bool has_failed_here_ = false;
};

}  // namespace gyre::grpc
