// The client of a protocol whose messages are bound to Cmds. Any number of calls share its one
// connection. It does not reconnect: after a failure, make another, or keep them in a Pool.
#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include <gyre/net/pipe.hpp>
#include <gyre/net/stages.hpp>

namespace gyre::net {

using CommandPipe = Pipe<Command, Command>;

/// A command's name, or its number.
struct CommandName {
  CommandName(const char* name) : text(name) {}
  CommandName(std::string name) : text(std::move(name)) {}
  CommandName(int number) : text(std::to_string(number)) {}

  std::string text;
};

class CommandClient {
 public:
  /// The stages write requests and read replies. If they carry no ids, replies are matched by their
  /// order.
  template <class Stages>
  CommandClient(Socket socket, Stages stages)
      : CommandClient(CommandPipe(std::move(socket), std::move(stages))) {}
  explicit CommandClient(CommandPipe pipe);
  CommandClient(CommandClient&& other) noexcept;
  ~CommandClient();

  /// Sends a string as it is and anything else as JSON, and reads the reply likewise. The Cmd's
  /// error is thrown. Once the request has been sent, cancellation or a lost connection throws
  /// `outcome_unknown`; a late reply is dropped.
  template <class Reply = void, class Request = std::string>
  Step<Reply> call(CommandName name, Request request = {}) {
    std::string payload;
    if constexpr (std::is_convertible_v<Request, std::string_view>) {
      payload = std::move(request);
    } else {
      payload = to_json(request);
    }
    payload = co_await exchange({.name = std::move(name.text), .payload = std::move(payload)});
    if constexpr (std::is_same_v<Reply, std::string>) {
      co_return payload;
    } else if constexpr (!std::is_void_v<Reply>) {
      Reply reply{};
      read_reply(reflect::type_of<Reply>(), &reply, payload);
      co_return reply;
    }
  }

  CommandPipe& pipe();
  bool is_reusable() const;

 private:
  class State;

  Step<std::string> exchange(Command request);
  static void read_reply(const reflect::Type& type, void* reply, std::string_view json);

  std::unique_ptr<State> state_;
};

}  // namespace gyre::net
