// Serves the Cmds of a module's own protocol. A connection's requests that have ids run side by
// side, and those without run one at a time. Each meets the newest code, but a connection keeps the
// stages that it began with, and so pins their version.
#pragma once

#include <map>

#include <gyre/app/protocols.hpp>

#include "app/binding.hpp"
#include "net/queue_gauge.hpp"

namespace gyre {

class CommandConnection;

class CommandBinding final : public Binding {
 public:
  CommandBinding(std::string protocol, net::QueueGauge& gauge)
      : protocol_(std::move(protocol)), gauge_(gauge) {}
  ~CommandBinding() override;

  Erased prepare(Version& version) override;
  void commit(Version& version, void* prepared) override;
  void attach(net::Connection& connection, const Terms& terms) override;
  bool is_quiet() const override { return connections_.empty(); }

 private:
  friend class CommandConnection;

  using Table = std::map<std::string, const Cmd*>;

  std::string protocol_;
  net::QueueGauge& gauge_;
  Version* version_ = nullptr;
  const Table* cmds_ = nullptr;
  List<CommandConnection> connections_;
};

}  // namespace gyre
