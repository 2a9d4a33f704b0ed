// Serves the Cmds of a module's own protocol. A connection's requests that have ids run side by
// side, and those without run one at a time.
#pragma once

#include <map>

#include <gyre/app/protocols.hpp>

#include "app/binding.hpp"
#include "net/queue_gauge.hpp"

namespace gyre {

class CommandConnection;

class CommandBinding final : public Binding {
 public:
  CommandBinding(const OwnProtocol& protocol, net::QueueGauge& gauge)
      : protocol_(protocol), gauge_(gauge) {}
  ~CommandBinding() override;

  void bind(const Cmd& cmd) override;
  void attach(net::Connection& connection, const Terms& terms) override;
  bool is_quiet() const override { return connections_.empty(); }

 private:
  friend class CommandConnection;

  const OwnProtocol& protocol_;
  net::QueueGauge& gauge_;
  std::map<std::string, const Cmd*> cmds_;
  List<CommandConnection> connections_;
};

}  // namespace gyre
