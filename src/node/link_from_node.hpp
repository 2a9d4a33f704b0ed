// A link from a worker of another node. Whichever worker is given it passes each call and notice on
// to the worker that it is for.
#pragma once

#include <gyre/core/scope.hpp>

#include "node/inbound_link.hpp"

namespace gyre::node {

class Nodes;

class LinkFromNode final : public InboundLink, private Timer {
 public:
  LinkFromNode(Nodes& nodes, Descriptor socket);

  void on_new_standing() override;
  /// Asks the caller to go on by another link.
  void say_farewell();

 private:
  bool is_caller_ahead() const override;
  void take_call(std::uint64_t id, const Call& call) override;
  bool take_other(const PeerFrame& frame) override;
  void report_refusal(const std::string& reason) override;
  void take_notice(const PeerFrame& frame);
  Step<> answer_mark(std::uint64_t id);
  void welcome();
  void on_timer() override;
  void on_closed(int error) override;

  Nodes& nodes_;
  bool owes_welcome_ = false;
  Scope marks_;
};

}  // namespace gyre::node
