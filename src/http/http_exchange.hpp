// What every version of HTTP does for a Cmd: binds its input from the path, the body and the query,
// and turns its result or its error into a reply. A version supplies only the sending.
#pragma once

#include <memory>
#include <optional>

#include <gyre/app/exchange.hpp>
#include <gyre/core/wait_queue.hpp>
#include <gyre/http/reply_stream.hpp>
#include <gyre/http/request.hpp>
#include <gyre/net/connection.hpp>
#include <gyre/reflect/binder.hpp>

#include "app/cmd_run.hpp"
#include "app/route_by.hpp"
#include "app/version.hpp"
#include "http/extras.hpp"
#include "http/head.hpp"
#include "http/heir.hpp"
#include "http/limits.hpp"
#include "http/problem.hpp"
#include "http/response_encoder.hpp"
#include "http/route.hpp"

namespace gyre::http {

class Server;

class HttpExchange : public Exchange, protected Context {
 public:
  static HttpExchange& of(Exchange& exchange) { return static_cast<HttpExchange&>(exchange); }
  static HttpExchange& of(Request request) { return *request.exchange_; }
  static HttpExchange& of(ReplyStream out) { return *out.exchange_; }

  const Head& head() const { return *head_; }
  const Route& route() const { return *route_; }
  Activity& activity() const { return run_.activity(); }
  /// Inflated if need be, which may throw.
  std::string_view body();
  /// The same for the next piece of a streamed body. See `BodyStream::read`.
  Step<std::string_view> read_body();
  /// As the client spelled it.
  std::optional<std::string_view> cookie(std::string_view name) const;
  /// Throws if a browser says that another site has sent the request, unless Cors allows that.
  void check_form_origin() const;
  std::optional<std::string_view> header(std::string_view name) const;
  std::vector<HeaderView> headers() const;
  /// Decoded. Nothing if there is no route, or it has no such parameter.
  std::optional<std::string> parameter(std::string_view name) const;
  std::optional<std::string> find_key(const RouteBy& by) const;
  /// The method that the request asks about, if it is a CORS preflight.
  std::optional<std::string_view> preflight_method() const;
  /// Both throw `cancelled` if the client has gone.
  net::Address client() const;
  bool is_from_proxy() const;
  Extras& extras();

  void read_input(const reflect::Type& type, void* object) final;
  void reply_value(const reflect::Type& type, const void* value) final;
  void reply_text(std::string_view text) override { send({.content_type = text_type}, text); }
  void reply_absent() final;
  void reply_done() override;
  virtual void send_problem(const Problem& problem, std::span<const Header> headers = {});

  void send(const ReplyHead& head, std::string_view body) {
    if (extras_) [[unlikely]] {
      send_with_extras(head, body);
    } else {
      write_whole(head, body);
    }
  }
  void start_stream(const ReplyHead& head, std::string_view first_piece);
  /// Starts a stream whose pieces will come to `size` bytes, and are not compressed.
  void start_sized_stream(const ReplyHead& head, std::uint64_t size) {
    begin_streaming(head, size);
  }
  Step<> write_stream(std::string_view bytes);

  const Limits& limits() const;
  /// Throws `cancelled` if it has closed.
  virtual const net::Connection& connection() const = 0;
  virtual bool is_stopping() const = 0;
  /// Sends the head of a 101, or of a body that lasts until the client goes. The heir takes over
  /// when the Cmd has ended.
  virtual void hand_over(const ReplyHead& head, std::unique_ptr<Heir> heir) = 0;
  /// Sends as much of a file as can go at once with no copy, as a piece of a sized stream.
  virtual std::size_t splice_stream(int file, std::uint64_t offset, std::size_t count) = 0;
  virtual bool can_splice() const = 0;

 protected:
  explicit HttpExchange(Server& server);

  // The sending, which does nothing once the client has gone.
  virtual void write_whole(const ReplyHead& head, std::string_view body) = 0;
  /// Gives whether a body follows.
  virtual bool write_stream_head(const ReplyHead& head, std::optional<std::uint64_t> size) = 0;
  virtual void write_piece(std::string_view bytes) = 0;
  virtual void write_stream_end() = 0;
  virtual bool is_congested() const = 0;
  virtual bool is_to_head() const = 0;

  /// The next piece of a streamed body as it was sent, valid until the next call.
  virtual Step<std::string_view> receive_body() = 0;
  /// Gives the Cmd its whole time again.
  virtual void renew_deadline();
  /// Gives false if it is too late for a status, so that the reply has to be cut off.
  virtual bool answer_failure(const std::exception_ptr& exception);

  void note_access();
  /// Once it has a route, and before any guard.
  void begin_run() {
    if (head_->has_traceparent) [[unlikely]] {
      begin_run_in_trace();
    } else {
      run_.begin(route_->cmd);
    }
  }
  void note_status(int status);
  /// Makes the route the one that a CORS preflight asks about, if that has a guard to answer it.
  bool take_preflight_route();
  /// For a request that has no route, or is shed.
  void answer_unrun();
  /// Keeps the route and its Cmd, while the request waits for its body or its Cmd.
  void engage() { route_->cmd.version->engage(engagement_); }
  Step<> send_postponed();
  void send_with_extras(ReplyHead head, std::string_view body);
  /// Until `waiters_` are woken. The Cmd's deadline does not run meanwhile.
  Step<> wait_for_client();
  /// Makes the Cmd's next read of the body throw.
  void fail_body(int status, std::string_view detail);
  /// Throws instead, after `fail_body`.
  std::string_view take_body_piece(Buffer& piece);
  std::string describe_large_body() const;
  void report_unheard(const std::exception_ptr& exception);

  std::uint64_t max_body() const;

  /// Runs guards until one answers or would have to wait, and returns those that are left.
  std::span<const Cmd* const> run_ready_guards(std::span<const Cmd* const> guards);
  Step<> run_guards(std::span<const Cmd* const> guards);

  /// Logs an error that is the service's, and returns what the client may know of it.
  Problem report(const Error& error);

  Server& server_;
  Engagement engagement_{*this};
  CmdRun run_{inherited().activity};
  WaitQueue waiters_;  // for the client to send, or to read

  // Views of the request, which the version keeps valid until the Cmd ends.
  const Head* head_ = nullptr;
  const Route* route_ = nullptr;
  std::string_view body_;
  /// Null until it is needed. The version resets it when the request ends.
  std::unique_ptr<Extras> extras_;

 private:
  void begin_run_in_trace();
  void write_counted(const ReplyHead& head, std::string_view body);
  void begin_streaming(const ReplyHead& head, std::optional<std::uint64_t> size);
  void send_piece(std::string_view bytes);
  Step<> wait_until_drained();

  /// Null if the body has no coding.
  BodyInflater* inflater();
  Step<std::string_view> read_inflated(BodyInflater& inflater);
  std::string_view content_type() const;
  std::string_view json_body(std::string_view type);
  void bind_body(reflect::Binder& binder, const reflect::Type& record);
};

}  // namespace gyre::http
