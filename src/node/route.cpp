#include "node/route.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

#include <gyre/observe/log.hpp>

#include "app/feed.hpp"
#include "app/runtime.hpp"
#include "net/sockets.hpp"
#include "node/nodes.hpp"

namespace gyre::node {
namespace {

using namespace std::chrono_literals;

// A link may be given to a worker just as that dies.
constexpr unsigned quick_tries = 3;
constexpr Duration quick_pause = 20ms;
constexpr Duration long_pause = 250ms;
// Enough for a second SYN, which Linux sends after one second.
constexpr Duration time_to_connect = 1500ms;
constexpr Duration time_until_unreachable = 1s;
constexpr std::size_t most_unsent_bytes = std::size_t{64} << 20;

std::string describe_error(int error) {
  return std::generic_category().message(error);
}

}  // namespace

class Route::ToNode final : public OutboundLink {
 public:
  ToNode(Route& route, Descriptor socket)
      : OutboundLink(route.nodes_.runtime().loop(), std::move(socket), "the node " + route.name_),
        route_(route) {
    net::limit_silence(descriptor(), time_to_connect);
    route.nodes_.security().guard_outbound(*this);
    write_hello(output());
  }

 private:
  Standing standing() const override { return {.view = route_.nodes_.view().epoch}; }

  bool take_other(const PeerFrame& frame) override {
    if (frame.kind == PeerFrame::Kind::welcome && route_.state_ == State::connecting) {
      route_.on_welcome(frame.id);
    } else if (frame.kind == PeerFrame::Kind::farewell && route_.state_ == State::ready) {
      route_.state_ = State::parting;
      route_.parting_.adopt(route_.part());
    } else {
      return false;
    }
    return true;
  }

  void on_closed(int error) override {
    const bool is_of_tls = filters() != nullptr && filters()->failure();
    const std::string cause = is_of_tls ? filters()->failure()->message() : describe_error(error);
    fail_calls(
        fmt::format("the link to the node {} failed during a call: {}", route_.name_, cause));
    route_.on_link_closed(*this, cause, error == ETIMEDOUT || error == EHOSTUNREACH);
  }

  Route& route_;
};

Route::Route(Nodes& nodes, NodeId id, const ClusterView::Node& node)
    : nodes_(nodes),
      id_(id),
      name_(node.name),
      address_(node.address),
      token_(node.token),
      parting_(nodes.runtime().loop()) {}

Route::~Route() = default;

void Route::connect() {
  state_ = State::connecting;
  if (Descriptor socket = net::start_connecting(address_)) {
    link_ = std::make_unique<ToNode>(*this, std::move(socket));
    nodes_.runtime().loop().set_timer(*this, nodes_.lease());
  } else {
    note_failure(describe_error(errno), false);
  }
}

void Route::on_timer() {
  std::erase_if(parted_, [](const auto& link) { return link->is_unused(); });
  if (state_ == State::resting) {
    connect();
  } else if (state_ == State::connecting) {
    link_->abort(ETIMEDOUT);
  } else if (!parted_.empty()) {
    nodes_.runtime().loop().set_timer(*this, quick_pause);
  }
}

void Route::on_welcome(std::uint64_t token) {
  if (token != token_) {
    link_->abort(EADDRINUSE);
    return;
  }
  state_ = State::ready;
  net::limit_silence(link_->descriptor(), nodes_.longest_silence());
  nodes_.runtime().loop().set_timer(*this, quick_pause);
  if (std::exchange(trouble_, std::nullopt)) {
    log::info("a node can be reached again", {{"node", name_}});
  }
  failures_ = 0;
  failing_since_ = never;
  if (std::exchange(owes_caches_, false)) {
    post({Notice::Kind::forget_all});
  }
  for (const KeptNotice& each : std::exchange(unsent_, {})) {
    link_->post({each.kind, each.name, each.payload, each.addressee});
  }
  unsent_bytes_ = 0;
  if (std::exchange(may_have_lost_notices_, false)) {
    nodes_.runtime().feeds().check_node(id_);
  }
  waiters_.wake_all();
  nodes_.on_route_changed();
}

// What follows by the next link must not overtake what went by this one.
Step<> Route::part() {
  if (state_ == State::parting) {
    AwaitedCall answer;
    answer.follow(link_->send(Notice{Notice::Kind::mark}, answer.outcome));
    co_await answer.arrived;
  }
  if (state_ == State::parting) {
    parted_.push_back(std::move(link_));
    connect();
  }
}

void Route::on_link_closed(const OutboundLink& link, const std::string& cause, bool is_final) {
  if (&link != link_.get()) {
    std::erase_if(parted_, [&](const auto& each) { return each.get() == &link; });
    return;
  }
  const bool was_open = state_ != State::connecting;
  link_.reset();
  note_failure(cause, is_final);
  if (was_open) {
    may_have_lost_notices_ = true;
    owes_caches_ =
        owes_caches_ || nodes_.runtime().loop().now() < told_caches_at_ + (2 * nodes_.lease());
    nodes_.join_again_at(id_);
  }
}

void Route::note_failure(const std::string& cause, bool is_final) {
  Loop& loop = nodes_.runtime().loop();
  state_ = State::resting;
  failing_since_ = std::min(failing_since_, loop.now());
  if (++failures_ >= quick_tries || is_final) {
    if (!trouble_ && nodes_.is_in_service(id_)) {
      log::warning("cannot reach a node",
                   {{"node", name_}, {"address", address_.to_string()}, {"error", cause}});
    }
    trouble_ = fmt::format("cannot reach the node {}: {}", name_, cause);
    may_have_lost_notices_ = may_have_lost_notices_ || !unsent_.empty();
    owes_caches_ = owes_caches_ || std::ranges::any_of(unsent_, [](const KeptNotice& each) {
                     return each.kind <= Notice::Kind::forget_all;
                   });
    unsent_.clear();
    unsent_bytes_ = 0;
  }
  loop.set_timer(*this, failures_ < quick_tries ? quick_pause : long_pause);
  waiters_.wake_all();
  nodes_.on_route_changed();
}

bool Route::is_unreachable() const {
  return trouble_ && nodes_.runtime().loop().now() - failing_since_ >= time_until_unreachable;
}

void Route::post(const Notice& notice) {
  has_posted_ = true;
  const bool is_for_caches = notice.kind <= Notice::Kind::forget_all;
  told_caches_at_ = is_for_caches ? nodes_.runtime().loop().now() : told_caches_at_;
  if (OutboundLink* open = link()) {
    open->post(notice);
  } else if (trouble_ || unsent_bytes_ >= most_unsent_bytes) {
    may_have_lost_notices_ = true;
    owes_caches_ = owes_caches_ || is_for_caches;
  } else {
    unsent_.push_back(
        {notice.kind, std::string(notice.name), std::string(notice.payload), notice.addressee});
    unsent_bytes_ += sizeof(KeptNotice) + notice.name.size() + notice.payload.size();
  }
}

Step<OutboundLink*> Route::until_ready() {
  while (link() == nullptr) {
    if (trouble_) {
      throw Error(Code::unavailable, *trouble_);
    }
    WaitQueue::Place place(waiters_);
    co_await place;
  }
  co_return link_.get();
}

Step<> Route::until_taken() {
  OutboundLink* open = co_await until_ready();
  AwaitedCall answer;
  answer.follow(open->send(Notice{Notice::Kind::mark}, answer.outcome));
  co_await answer.arrived;
  if (answer.outcome.code != Code::ok) {
    throw answer.outcome.error();
  }
}

void Route::close(const std::string& reason) {
  state_ = State::closed;
  trouble_ = fmt::format("cannot reach the node {}: {}", name_, reason);
  cancel_timer();
  if (link_) {
    parted_.push_back(std::move(link_));
  }
  for (const auto& link : std::exchange(parted_, {})) {
    link->fail_calls(fmt::format("the node {} did not answer a call: {}", name_, reason));
  }
  waiters_.wake_all();
}

}  // namespace gyre::node
