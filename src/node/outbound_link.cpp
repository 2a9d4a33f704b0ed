#include "node/outbound_link.hpp"

#include <fmt/core.h>

#include <cerrno>

namespace gyre::node {
namespace {

constexpr std::size_t most_calls = 1'000'000;
constexpr std::size_t most_unsent_bytes = std::size_t{256} << 20;

}  // namespace

class OutboundLink::RemoteCall final : public HeldCall, public pool::Allocated {
 public:
  RemoteCall(OutboundLink& link, std::uint64_t id) : link_(link), id_(id) {}

  void finish(Outcome outcome) {
    report(std::move(outcome));
    delete this;
  }

 private:
  // The cancel may come too late, and nobody waits to hear.
  bool on_abandoned() override {
    write_cancel(link_.output(), id_);
    link_.calls_.erase(id_);
    delete this;
    return false;
  }

  OutboundLink& link_;
  std::uint64_t id_;
};

OutboundLink::OutboundLink(Loop& loop, Descriptor socket, unsigned peer,
                           std::function<void()> on_lost)
    : Stream(loop, std::move(socket)), peer_(peer), on_lost_(std::move(on_lost)) {
  write_hello(output());
}

OutboundLink::~OutboundLink() {
  for (const auto& [id, call] : calls_) {
    delete call;
  }
}

HeldCall* OutboundLink::send(const Call& call, Outcome& failure) {
  if (calls_.size() >= most_calls || unsent() >= most_unsent_bytes) {
    failure = Outcome::failure(Code::overloaded,
                               fmt::format("worker {} is behind by {} calls and {} bytes", peer_,
                                           calls_.size(), unsent()));
    return nullptr;
  }
  write_call(output(), ++last_id_, call);
  return calls_.emplace(last_id_, new RemoteCall(*this, last_id_)).first->second;
}

std::size_t OutboundLink::on_input(std::span<char> bytes) {
  return net::pump(*this, decoder_, bytes, [this](const PeerFrame& frame, std::size_t /*left*/) {
    if (frame.kind != PeerFrame::Kind::outcome) {
      abort(EPROTO);
    } else if (const auto found = calls_.find(frame.id); found != calls_.end()) {
      RemoteCall* call = found->second;
      calls_.erase(found);
      call->finish({frame.code, frame.was_found, Buffer(frame.payload), std::string(frame.field)});
    }
  });
}

void OutboundLink::on_input_ended() {
  abort(ECONNRESET);
}

void OutboundLink::on_closed(int /*error*/) {
  const std::string message = fmt::format("worker {} ended before it answered a call", peer_);
  for (const auto& [id, call] : std::exchange(calls_, {})) {
    call->finish(Outcome::failure(Code::outcome_unknown, message));
  }
  std::exchange(on_lost_, {})();
}

}  // namespace gyre::node
