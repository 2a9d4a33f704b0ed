#include "node/outbound_link.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "app/runtime.hpp"
#include "node/peers.hpp"

namespace gyre::node {
namespace {

constexpr std::size_t most_calls = 1'000'000;
constexpr std::size_t most_unsent_bytes = std::size_t{256} << 20;

}  // namespace

class OutboundLink::RemoteCall final : public HeldCall, public pool::Allocated {
 public:
  RemoteCall(OutboundLink& link, std::uint64_t id, std::optional<Bucket> bucket)
      : link_(link), id_(id), bucket_(bucket) {}

  void finish(Outcome outcome) {
    report(std::move(outcome));
    end();
  }

  void hold_for_retry(const Call& call) {
    Outcome failure;
    if (HeldCall* parked = link_.peers_.lanes_[bucket_of(call.slot)].returned.park(call, failure)) {
      pass_caller_to(*parked);
    }
    finish(std::move(failure));
  }

 private:
  // The cancel may come too late, and nobody waits to hear.
  bool on_abandoned() override {
    write_cancel(link_.output(), id_);
    link_.calls_.erase(id_);
    end();
    return false;
  }

  void end() {
    if (bucket_) {
      link_.peers_.on_call_ended(*bucket_);
    }
    delete this;
  }

  OutboundLink& link_;
  std::uint64_t id_;
  std::optional<Bucket> bucket_;
};

OutboundLink::OutboundLink(Peers& peers, Descriptor socket, WorkerId peer)
    : Stream(peers.loop_, std::move(socket)), peers_(peers), peer_(peer) {
  write_hello(output());
}

OutboundLink::~OutboundLink() {
  for (const auto& [id, call] : calls_) {
    delete call;
  }
}

void OutboundLink::tell_standing() {
  const Standing standing{peers_.table_.epoch, peers_.version_};
  if (told_ != standing) {
    write_standing(output(), standing);
    told_ = standing;
  }
}

void OutboundLink::post(const Notice& notice) {
  if (unsent() < most_unsent_bytes) {
    tell_standing();
    write_notice(output(), 0, notice);
    has_posted_ = true;
  } else {
    abort(ENOBUFS);
  }
}

OutboundLink::RemoteCall& OutboundLink::begin_call(std::optional<Bucket> bucket) {
  tell_standing();
  ++last_id_;
  return *calls_.emplace(last_id_, new RemoteCall(*this, last_id_, bucket)).first->second;
}

bool OutboundLink::has_room(Outcome& failure) const {
  if (calls_.size() >= most_calls || unsent() >= most_unsent_bytes) {
    failure = Outcome::failure(Code::overloaded,
                               fmt::format("worker {} is behind by {} calls and {} bytes", peer_,
                                           calls_.size(), unsent()));
    return false;
  }
  return true;
}

HeldCall* OutboundLink::send(const Notice& notice, Outcome& failure) {
  if (!has_room(failure)) {
    return nullptr;
  }
  RemoteCall& remote = begin_call(std::nullopt);
  write_notice(output(), last_id_, notice);
  return &remote;
}

HeldCall* OutboundLink::send(const Call& call, Outcome& failure) {
  if (!has_room(failure)) {
    return nullptr;
  }
  RemoteCall& remote = begin_call(bucket_of(call.slot));
  write_call(output(), last_id_, call);
  return &remote;
}

HeldCall& OutboundLink::send_sessions(std::string_view piece) {
  RemoteCall& remote = begin_call(std::nullopt);
  write_sessions(output(), last_id_, piece);
  return remote;
}

std::size_t OutboundLink::on_input(std::span<char> bytes) {
  return net::pump(*this, decoder_, bytes, [this](const PeerFrame& frame, std::size_t /*left*/) {
    if (frame.kind != PeerFrame::Kind::outcome && frame.kind != PeerFrame::Kind::moved) {
      abort(EPROTO);
    } else if (const auto found = calls_.find(frame.id); found != calls_.end()) {
      RemoteCall* call = found->second;
      calls_.erase(found);
      if (frame.kind == PeerFrame::Kind::moved) {
        call->hold_for_retry(peers_.runtime_.from_peer(frame.call));
      } else {
        call->finish({frame.code, frame.was_found, Buffer(frame.payload), std::string(frame.field),
                      std::string(frame.stack)});
      }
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
  const WorkerId peer = peer_;  // The member is destroyed during the erase.
  peers_.note_loss(peer);
  peers_.outbound_.erase(peer);
}

}  // namespace gyre::node
