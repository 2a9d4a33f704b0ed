// What is behind a client's Stream. A call that its server refuses unread, as one that is stopping
// may, is opened again with the requests that it had sent.
#pragma once

#include "grpc/client_engine.hpp"

namespace gyre::grpc {

class OpenCall {
 public:
  OpenCall(ClientEngine& engine, const MethodInfo& method, const CallOptions& options);

  /// A `request` that is not empty is the only one.
  Step<> begin(Buffer request);
  Step<bool> read_next(detail::Incoming reply);
  Step<> read_only(detail::Incoming reply);
  Step<bool> write_next(detail::Outgoing request);
  Step<Metadata> metadata();
  void end();
  void cancel() { fail({StatusCode::cancelled, "the caller has cancelled it"}); }
  void compress(bool is_wanted) { compresses_ = is_wanted && errand_.is_compressed; }
  Received received() const { return stream_->received(); }

 private:
  Step<> open();
  Step<bool> until_drained();
  /// Whether the call goes on, for now or on another stream. Throws if it has failed.
  bool goes_on();
  Step<> await_news(bool is_reading);
  bool must_reopen() const;
  void judge();
  void fail(Status status);
  void on_deadline() { fail({StatusCode::deadline_exceeded, "the deadline has passed"}); }

  Loop& loop_;
  std::shared_ptr<ClientEngine> engine_;
  std::string path_;
  std::string key_;
  Errand errand_;
  WaitQueue waiters_;
  std::unique_ptr<ClientStream> stream_;
  /// All that was written, while that is little and the server has not answered.
  std::optional<Buffer> replay_{std::in_place};
  std::optional<Status> own_failure_;
  int openings_ = 0;
  bool is_opening_ = false;
  bool has_ended_ = false;
  bool compresses_;
  MemberTimer<OpenCall, &OpenCall::on_deadline> timer_{*this};
};

}  // namespace gyre::grpc
