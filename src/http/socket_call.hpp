// One run of a WebSocket's Cmd.
#pragma once

#include <gyre/http/websocket.hpp>

#include "app/cmd_run.hpp"
#include "app/version.hpp"

namespace gyre::http {

class SocketExchange : public Exchange {
 public:
  /// The views and the activity outlive it.
  SocketExchange(Peer& its_peer, const Cmd& cmd, WebSocket::Role role, RawMessage its_input,
                 std::string_view id, Activity& activity)
      : peer(its_peer), input(its_input), cmd_(cmd), role_(role), id_(id), run_(activity) {
    run_.begin(cmd);
  }

  /// For a Cmd that does not wait.
  void run();

  void read_input(const reflect::Type& type, void* object) final;
  void reply_value(const reflect::Type& type, const void* value) final;
  void reply_text(std::string_view text) final;
  void reply_done() final { answer("null"); }
  void reply_absent() final;

  Peer& peer;
  RawMessage input;

 protected:
  void answer(std::string_view json) const;
  void fail(const std::exception_ptr& exception);

  const Cmd& cmd_;
  WebSocket::Role role_;
  std::string_view id_;
  CmdRun run_;
};

/// For a Cmd that may wait. It is not cancelled when the socket closes, since its message has
/// arrived whole.
class SocketCall final : private Context, public SocketExchange, public pool::Allocated {
 public:
  SocketCall(Loop& loop, Peer& its_peer, const Cmd& cmd, WebSocket::Role role, RawMessage message,
             std::string_view id);

  /// Tells the Peer when it has ended, which may be at once, and destroys it.
  void begin(Duration usual_timeout);

 private:
  void on_finished() override;

  Buffer kept_;
  Engagement engagement_{*this};
  Step<> step_;
};

}  // namespace gyre::http
