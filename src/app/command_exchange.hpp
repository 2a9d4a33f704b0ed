// One request of a module's own protocol, and its reply.
#pragma once

#include <gyre/app/protocols.hpp>

#include "app/cmd_run.hpp"

namespace gyre {

class CommandExchange : public Exchange {
 public:
  using Result = net::Command::Result;

  /// The activity outlives it.
  CommandExchange(net::CommandPipe& pipe, net::Command request, Activity& activity)
      : pipe_(pipe), request_(std::move(request)), run_(activity) {}

  void begin_run(const Cmd& cmd) { run_.begin(cmd); }

  void read_input(const reflect::Type& type, void* object) final;
  void reply_value(const reflect::Type& type, const void* value) final;
  void reply_text(std::string_view text) final { send(Code::ok, text); }
  void reply_done() final { send(Code::ok, {}, {Result::Kind::done}); }
  void reply_absent() final {
    send(Code::not_found, name_of(Code::not_found), {Result::Kind::absent});
  }

  void send(Code code, std::string_view payload, const Result& result = {});

  /// Answers with the error, if there is one. A connection that cannot be answered is reset.
  void finish(const std::exception_ptr& exception);

  bool changes_pipe() const { return static_cast<bool>(after_reply_); }
  bool is_ordered() const { return request_.id == 0; }

 private:
  friend class Incoming;

  net::CommandPipe& pipe_;
  net::Command request_;
  CmdRun run_;
  std::function<void(net::CommandPipe&)> after_reply_;
};

}  // namespace gyre
