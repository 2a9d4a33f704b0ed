// Calls gRPC servers. The caller's deadline travels with each call, and cancellation resets its
// stream at once. Every failure of a call is a CallError.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <gyre/app/handle.hpp>
#include <gyre/core/buffer.hpp>
#include <gyre/core/step.hpp>
#include <gyre/core/time.hpp>
#include <gyre/grpc/metadata.hpp>
#include <gyre/grpc/method.hpp>
#include <gyre/grpc/status.hpp>

namespace gyre::grpc {

class ClientEngine;
class OpenCall;
struct ClientOptions;

/// What a server has sent besides its messages.
struct Received {
  Metadata metadata;
  Metadata trailers;
  /// Of the last reply that was read.
  bool was_compressed = false;
};

struct CallOptions {
  /// Each replaces one of the same name in the settings.
  Metadata metadata = {};
  /// For a unary call, in place of the setting. For a stream, in place of the caller's deadline.
  std::optional<Duration> timeout = {};
  /// Lets a unary call be retried and hedged, or not, whatever the .proto says.
  std::optional<bool> is_safe = {};
  /// What a policy hashes.
  std::string key = {};
  /// In place of the setting.
  std::optional<bool> compression = {};
  /// Filled in by a unary call, even one that fails.
  Received* received = nullptr;
};

/// The compiled core of a Stream. One Step may read while another writes. Destroying it before the
/// end cancels the call.
class AnyStream {
 public:
  AnyStream(AnyStream&& other) noexcept;
  AnyStream& operator=(AnyStream&& other) noexcept;
  ~AnyStream();

  /// Tells the server that no more requests will come.
  void end();
  /// Later reads and writes throw.
  void cancel();
  /// For the requests from now on, if the call began with compression.
  void compress(bool is_wanted);
  /// Waits for the server's metadata.
  Step<Metadata> metadata();
  /// So far.
  Received received() const;

 protected:
  Step<bool> read_next(detail::Incoming reply);
  Step<> read_only(detail::Incoming reply);
  Step<bool> write_next(detail::Outgoing request);

 private:
  friend class Channel;

  explicit AnyStream(std::unique_ptr<OpenCall> call);
  OpenCall& call() const;

  std::unique_ptr<OpenCall> call_;
};

template <class Request, class Reply, Kind ItsKind>
class Stream : public AnyStream {
 public:
  explicit Stream(AnyStream core) : AnyStream(std::move(core)) {}

  /// Nothing once the call has ended well. A cancelled read loses nothing.
  Step<std::optional<Reply>> read()
    requires(streams_replies(ItsKind))
  {
    std::optional<Reply> reply(std::in_place);
    if (!co_await read_next(detail::incoming(*reply))) {
      reply.reset();
    }
    co_return reply;
  }

  /// Serialises the request at once, and waits while the server is behind. Gives false if the
  /// server has ended the call well, and so wants no more.
  Step<bool> write(const Request& request)
    requires(streams_requests(ItsKind))
  {
    return write_next(detail::outgoing(request));
  }

  /// Ends the requests, and waits for the reply.
  Step<Reply> finish()
    requires(ItsKind == Kind::client_stream)
  {
    Reply reply;
    end();
    co_await read_only(detail::incoming(reply));
    co_return reply;
  }
};

/// The base of each generated Client. As a handle, it is set up by the table [grpc_client.NAME].
/// Copies share their connections.
class Channel {
 public:
  Channel() = default;
  /// For a program with its own `main`. It belongs to the loop on which it is first used, and one
  /// copy has to outlive its Steps and Streams. Throws if the options are at fault.
  explicit Channel(const ClientOptions& options);

  /// The request is serialised at once.
  template <class Request, class Reply>
  Step<Reply> call(const Method<Request, Reply, Kind::unary>& method, const Request& request,
                   CallOptions options = {}) const {
    Buffer framed = frame(detail::outgoing(request), options);
    return await_reply<Reply>(engine(), method, std::move(framed), std::move(options));
  }

  template <class Request, class Reply>
  Step<Stream<Request, Reply, Kind::server_stream>> call(
      const Method<Request, Reply, Kind::server_stream>& method, const Request& request,
      CallOptions options = {}) const {
    Buffer framed = frame(detail::outgoing(request), options);
    return await_stream<Stream<Request, Reply, Kind::server_stream>>(
        open(engine(), method, std::move(framed), std::move(options)));
  }

  template <class Request, class Reply, Kind ItsKind>
    requires(streams_requests(ItsKind))
  Step<Stream<Request, Reply, ItsKind>> call(const Method<Request, Reply, ItsKind>& method,
                                             CallOptions options = {}) const {
    return await_stream<Stream<Request, Reply, ItsKind>>(
        open(engine(), method, {}, std::move(options)));
  }

  using IsHandle = void;
  static Channel inject(const Injection& injection);

 private:
  template <class Reply>
  static Step<Reply> await_reply(ClientEngine& engine, MethodInfo method, Buffer request,
                                 CallOptions options) {
    Reply reply;
    co_await ask(engine, method, request.view(), options, detail::incoming(reply));
    co_return reply;
  }

  template <class Typed>
  static Step<Typed> await_stream(Step<AnyStream> opening) {
    co_return Typed(co_await std::move(opening));
  }

  ClientEngine& engine() const { return gyre::detail::injected(engine_, "grpc::Channel"); }
  Buffer frame(detail::Outgoing request, const CallOptions& options) const;
  static Step<> ask(ClientEngine& engine, const MethodInfo& method, std::string_view request,
                    const CallOptions& options, detail::Incoming reply);
  /// A `request` that is not empty is the only one.
  static Step<AnyStream> open(ClientEngine& engine, MethodInfo method, Buffer request,
                              CallOptions options);

  ClientEngine* engine_ = nullptr;
  std::shared_ptr<ClientEngine> owned_;
};

}  // namespace gyre::grpc
