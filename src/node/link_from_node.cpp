#include "node/link_from_node.hpp"

#include <cerrno>

#include "app/runtime.hpp"
#include "net/sockets.hpp"
#include "node/nodes.hpp"

namespace gyre::node {

LinkFromNode::LinkFromNode(Nodes& nodes, Descriptor socket)
    : InboundLink(nodes.runtime(), std::move(socket)), nodes_(nodes), marks_(loop()) {
  net::limit_silence(descriptor(), nodes.longest_silence());
  nodes.security().guard_inbound(*this);
  loop().set_timer(*this, nodes.lease());
}

bool LinkFromNode::is_caller_ahead() const {
  return callers_.view > nodes_.view().epoch;
}

void LinkFromNode::on_new_standing() {
  welcome();
  InboundLink::on_new_standing();
}

// The caller may have read the table that lists this node before this worker has.
void LinkFromNode::welcome() {
  if (const ClusterView& view = nodes_.view();
      view.self != 0 && std::exchange(owes_welcome_, false)) {
    write_welcome(output(), view.nodes.at(view.self).token);
    cancel_timer();
  }
}

void LinkFromNode::say_farewell() {
  if (is_set()) {
    abort(ECONNRESET);
  } else {
    write_farewell(output());
  }
}

void LinkFromNode::take_call(std::uint64_t id, const Call& call) {
  Outcome outcome;
  follow(id, nodes_.peers().submit(call, outcome), outcome);
}

bool LinkFromNode::take_other(const PeerFrame& frame) {
  using Kind = PeerFrame::Kind;
  if (frame.kind == Kind::hello && !nodes_.security().admits(*this)) {
    report_refusal("its certificate does not bear the cluster's name");
    abort(EACCES);
  } else if (frame.kind == Kind::hello) {
    owes_welcome_ = true;
    welcome();
  } else if (frame.kind == Kind::notice) {
    take_notice(frame);
  } else {
    return frame.kind == Kind::standing;
  }
  return true;
}

void LinkFromNode::take_notice(const PeerFrame& frame) {
  const Notice& notice = frame.notice;
  if (notice.kind == Notice::Kind::mark) {
    marks_.adopt(answer_mark(frame.id));
  } else if (notice.addressee != Notice::everyone) {
    runtime_.post(in_cluster(runtime_.node_id(), notice.addressee), notice);
  } else {
    runtime_.take(notice);
    for (const WorkerId worker : nodes_.peers().other_members()) {
      nodes_.peers().post(worker, notice);
    }
  }
}

Step<> LinkFromNode::answer_mark(std::uint64_t id) {
  Outcome outcome;
  try {
    co_await runtime_.tell_members({Notice::Kind::mark});
  } catch (const Error& error) {
    outcome = Outcome::failure(error);
  }
  write_outcome(output(), id, outcome);
}

void LinkFromNode::report_refusal(const std::string& reason) {
  nodes_.report_refusal(reason);
}

void LinkFromNode::on_timer() {
  abort(ETIMEDOUT);
}

void LinkFromNode::on_closed(int error) {
  if (error == EPROTO && filters() != nullptr && filters()->failure()) {
    report_refusal(filters()->failure()->message());
  }
  delete this;
}

}  // namespace gyre::node
