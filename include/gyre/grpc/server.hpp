// The parameters of a Cmd that serves a gRPC method. They are views, valid until the Cmd ends.
#pragma once

#include <optional>
#include <type_traits>

#include <gyre/grpc/metadata.hpp>
#include <gyre/grpc/method.hpp>
#include <gyre/grpc/status.hpp>
#include <gyre/http/group.hpp>

namespace gyre {
namespace grpc {

class ServerCall;

namespace detail {
void read_request(Exchange& exchange, Incoming request);
Step<bool> read_next(Exchange& exchange, Incoming request);
void send_reply(Exchange& exchange, Outgoing reply);
Step<> write_next(Exchange& exchange, Outgoing reply);
void note_schema(Version& version, const std::string_view* schema);
}  // namespace detail

/// What a call has besides its messages.
class Call {
 public:
  /// The client's.
  Metadata metadata() const;
  /// It goes before the first reply, and throws after that.
  void add_metadata(std::string_view name, std::string_view value) const;
  /// Sends that now, for a client that waits for it before it goes on.
  void send_metadata() const;
  /// It goes with the status, whatever that is.
  void add_trailer(std::string_view name, std::string_view value) const;
  /// For the replies from now on, if the client takes gzip.
  void compress(bool is_wanted = true) const;
  /// Of the last request that was read.
  bool was_compressed() const;
  /// Whether the service is stopping, or the client has gone. An endless stream should then end.
  bool is_stopping() const;

  static constexpr std::string_view family = "grpc";
  static constexpr unsigned needs = 0;
  static Call from(Exchange& exchange);

 private:
  explicit Call(ServerCall& call) : call_(&call) {}

  ServerCall* call_;
};

template <class Message>
class Reader {
 public:
  /// Nothing once the client has ended its side. The client is made to wait while the Cmd is
  /// behind. A cancelled read loses nothing.
  Step<std::optional<Message>> read() const {
    std::optional<Message> message(std::in_place);
    if (!co_await detail::read_next(*exchange_, detail::incoming(*message))) {
      message.reset();
    }
    co_return message;
  }

  static constexpr std::string_view family = "grpc";
  static constexpr unsigned needs = needs_body_stream;
  static Reader from(Exchange& exchange) { return Reader(exchange); }

 private:
  explicit Reader(Exchange& exchange) : exchange_(&exchange) {}

  Exchange* exchange_;
};

template <class Message>
class Writer {
 public:
  /// Serialises the message at once, and waits while the client is behind. Throws `cancelled` once
  /// the client has gone.
  Step<> write(const Message& message) const {
    return detail::write_next(*exchange_, detail::outgoing(message));
  }

  static constexpr std::string_view family = "grpc";
  static constexpr unsigned needs = needs_reply_stream;
  static Writer from(Exchange& exchange) { return Writer(exchange); }

 private:
  explicit Writer(Exchange& exchange) : exchange_(&exchange) {}

  Exchange* exchange_;
};

namespace detail {

struct ParseMessage {
  template <class T>
  static void read(Exchange& exchange, T& request) {
    read_request(exchange, incoming(request));
  }
};

using gyre::detail::take_parameter;

template <class Callable, class... Inputs>
void run_rpc(void* callable, Exchange& exchange) {
  send_reply(exchange, outgoing((*static_cast<Callable*>(callable))(
                           take_parameter<Inputs, ParseMessage>(exchange)...)));
}

template <class Callable, class Result, class... Inputs>
Step<> start_rpc(void* erased, Exchange& exchange) {
  if constexpr (std::is_void_v<Result>) {
    co_await gyre::detail::callable_at<Callable>(erased)(
        take_parameter<Inputs, ParseMessage>(exchange)...);
    exchange.reply_done();
  } else {
    send_reply(exchange, outgoing(co_await gyre::detail::callable_at<Callable>(erased)(
                             take_parameter<Inputs, ParseMessage>(exchange)...)));
  }
}

template <class T>
inline constexpr bool touches_body = false;
template <ProtocolParameter T>
inline constexpr bool touches_body<T> =
    (T::needs & (needs_body | needs_body_stream | needs_reply_stream)) != 0;

template <class Rpc, class Result, class... Inputs>
constexpr bool check_rpc() {
  using Request = typename Rpc::Request;
  using Reply = typename Rpc::Reply;
  constexpr int requests = (0 + ... + std::is_same_v<Inputs, Request>);
  constexpr int readers = (0 + ... + std::is_same_v<Inputs, Reader<Request>>);
  constexpr int writers = (0 + ... + std::is_same_v<Inputs, Writer<Reply>>);
  constexpr int messages = (0 + ... + !ProtocolParameter<Inputs>);
  // Such as http::Body, which would see the bytes under the messages.
  constexpr int raw = (0 + ... + touches_body<Inputs>)-readers - writers;
  constexpr bool takes_fit =
      messages == requests && raw == 0 &&
      (streams_requests(Rpc::kind) ? readers == 1 && requests == 0 && gyre::detail::is_step<Result>
                                   : readers == 0 && requests <= 1);
  constexpr bool gives_fit =
      streams_replies(Rpc::kind)
          ? writers == 1 && std::is_same_v<Result, Step<>>
          : writers == 0 && std::is_same_v<std::remove_cvref_t<Awaited<Result>>, Reply>;
  static_assert(takes_fit,
                "Take the method's request message; or, if the client streams, take "
                "gyre::grpc::Reader<Request> and return a gyre::Step.");
  static_assert(gives_fit,
                "Return the method's reply message; or, if the server streams, take "
                "gyre::grpc::Writer<Reply> and return gyre::Step<>.");
  return takes_fit && gives_fit;
}

template <class Rpc, class Callable, bool IsConst, class Result, class... Parameters>
void describe_rpc(Cmd& cmd, gyre::detail::Signature<IsConst, Result, Parameters...> /*of*/) {
  if constexpr (check_rpc<Rpc, Result, std::remove_cvref_t<Parameters>...>()) {
    const auto describe = [&]<class Parameter>() {
      if constexpr (ProtocolParameter<std::remove_cvref_t<Parameter>>) {
        gyre::detail::describe_parameter<Parameter>(cmd);
      }
    };
    (describe.template operator()<Parameters>(), ...);
    if constexpr (gyre::detail::is_step<Result>) {
      cmd.start = start_rpc<Callable, Awaited<Result>, std::remove_cvref_t<Parameters>...>;
    } else {
      cmd.run = run_rpc<Callable, std::remove_cvref_t<Parameters>...>;
    }
  }
}

}  // namespace detail
}  // namespace grpc

template <class Rpc, class Callable>
void http::Group::rpc(const Rpc& method, Callable callable, const CmdOptions& options) const {
  auto* kept = new Callable(std::move(callable));
  Erased owned(kept);
  gyre::detail::inject_callable(*kept, {.version = *version_});
  Cmd cmd = place_rpc(method.path, options);
  grpc::detail::describe_rpc<Rpc, Callable>(cmd, decltype(gyre::detail::signature_of(*kept)){});
  grpc::detail::note_schema(*version_, method.schema);
  App(*version_).add_cmd(std::move(cmd), std::move(owned));
}

template <class Rpc, class Callable>
void App::rpc(const Rpc& method, Callable callable, const CmdOptions& options) {
  group().rpc(method, std::move(callable), options);
}

}  // namespace gyre
