// A module's own protocols: messages that are bound to Cmds, whole connections, or datagrams.
#pragma once

#include <functional>
#include <memory>

#include <gyre/app/app.hpp>
#include <gyre/net/command_client.hpp>
#include <gyre/net/listener.hpp>
#include <gyre/net/udp.hpp>

namespace gyre {

class CommandExchange;

/// Lists the Cmds of one protocol. A Cmd's struct is read from the payload as JSON. Its result is
/// the reply's payload: a string as it is, `void` as nothing, and anything else as JSON.
class Commands {
 public:
  Commands(App& app, std::string_view protocol) : app_(app), protocol_(protocol) {}

  template <class Callable>
  Commands& on(const net::CommandName& name, Callable callable, const CmdOptions& options = {}) {
    app_.adopt_cmd(protocol_, name.text, new Callable(std::move(callable)), options);
    return *this;
  }

  template <class Struct>
  Commands& on(const net::CommandName& name, const CmdOptions& options = {}) {
    app_.adopt_cmd(protocol_, name.text, new Struct{}, options);
    return *this;
  }

 private:
  App& app_;
  std::string protocol_;
};

/// A parameter for such a Cmd, valid until it ends.
class Incoming {
 public:
  std::string_view payload() const;

  /// Both throw if the client has gone.
  net::Address peer_address() const;
  std::optional<net::TlsInfo> tls() const;

  /// Runs right after a successful reply has been written, to change the stages, push a filter or
  /// `finish`. No later request has been decoded, unless this one has an id and its Cmd waits.
  void after_reply(std::function<void(net::CommandPipe&)> change) const;

  static constexpr std::string_view family = "app.commands";
  static constexpr unsigned needs = needs_body;
  static Incoming from(Exchange& exchange);

 private:
  explicit Incoming(CommandExchange& exchange) : exchange_(&exchange) {}

  CommandExchange* exchange_;
};

/// One of these is set.
struct OwnProtocol {
  std::function<std::unique_ptr<net::Codec<net::Command, net::Command>>()> make_codec = {};
  net::ConnectionHandler serve_socket = {};
  std::function<void(net::Udp&, net::Datagram)> take_datagram = {};
};

namespace detail {

void add_protocol(Version& version, std::string_view name, OwnProtocol protocol);

// Shared, since std::function copies what it holds.
template <class Handler>
auto share_with_handles(Handler handler, Version& version) {
  auto shared = std::make_shared<Handler>(std::move(handler));
  inject_handles(*shared, {.version = version});
  return [shared]<class... Arguments>(Arguments&&... arguments) {
    return (*shared)(std::forward<Arguments>(arguments)...);
  };
}

}  // namespace detail

template <class Stages>
Commands App::commands(std::string_view protocol, Stages stages) {
  using Pipeline = net::PipelineOf<Stages>;
  static_assert(std::is_base_of_v<net::Codec<net::Command, net::Command>, Pipeline>,
                "End these stages with one whose In and Out are net::Command, such as "
                "net::CommandFrames.");
  detail::add_protocol(version_, protocol,
                       {.make_codec = [first = net::pipeline(std::move(stages))] {
                         return std::make_unique<Pipeline>(first);
                       }});
  return {*this, protocol};
}

template <class Handler>
void App::sockets(std::string_view protocol, Handler handler) {
  static_assert(std::is_same_v<decltype(detail::signature_of(handler)),
                               detail::Signature<decltype(detail::signature_of(handler))::is_const,
                                                 Step<>, net::Socket>>,
                "Give app.sockets a handler that takes a net::Socket by value and returns Step<>.");
  detail::add_protocol(version_, protocol,
                       {.serve_socket = detail::share_with_handles(std::move(handler), version_)});
}

template <class Handler>
void App::datagrams(std::string_view protocol, Handler handler) {
  static_assert(std::is_void_v<std::invoke_result_t<Handler&, net::Udp&, net::Datagram>>,
                "Return nothing from a datagram's handler. To wait, spawn Background work.");
  detail::add_protocol(version_, protocol,
                       {.take_datagram = detail::share_with_handles(std::move(handler), version_)});
}

}  // namespace gyre
