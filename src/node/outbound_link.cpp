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
  RemoteCall(OutboundLink& link, std::uint64_t id, std::optional<Bucket> bucket)
      : link_(link), id_(id), bucket_(bucket) {}

  void finish(Outcome outcome) {
    report(std::move(outcome));
    end();
  }

  void hold_for_retry(const Call& call, ParkedCalls& queue) {
    Outcome failure;
    if (HeldCall* parked = queue.park(call, failure)) {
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
      link_.on_call_ended(*bucket_);
    }
    delete this;
  }

  OutboundLink& link_;
  std::uint64_t id_;
  std::optional<Bucket> bucket_;
};

OutboundLink::OutboundLink(Loop& loop, Descriptor socket, std::string peer)
    : Stream(loop, std::move(socket)), peer_(std::move(peer)) {}

OutboundLink::~OutboundLink() {
  for (const auto& [id, call] : calls_) {
    delete call;
  }
}

void OutboundLink::tell_standing() {
  if (const Standing now = standing(); told_ != now) {
    write_standing(output(), now);
    told_ = now;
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
    failure = Outcome::failure(
        Code::overloaded,
        fmt::format("{} is behind by {} calls and {} bytes", peer_, calls_.size(), unsent()));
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

OutboundLink::RemoteCall* OutboundLink::take_out(std::uint64_t id) {
  const auto found = calls_.find(id);
  if (found == calls_.end()) {
    return nullptr;
  }
  RemoteCall* call = found->second;
  calls_.erase(found);
  return call;
}

void OutboundLink::park(std::uint64_t id, const Call& call, ParkedCalls& queue) {
  if (RemoteCall* remote = take_out(id)) {
    remote->hold_for_retry(call, queue);
  }
}

std::size_t OutboundLink::on_input(std::span<char> bytes) {
  return net::pump(*this, decoder_, bytes, [this](const PeerFrame& frame, std::size_t /*left*/) {
    if (frame.kind != PeerFrame::Kind::outcome) {
      if (!take_other(frame)) {
        abort(EPROTO);
      }
    } else if (RemoteCall* call = take_out(frame.id)) {
      call->finish({frame.code, frame.was_found, Buffer(frame.payload), std::string(frame.field),
                    std::string(frame.stack)});
    }
  });
}

void OutboundLink::on_input_ended() {
  abort(ECONNRESET);
}

void OutboundLink::fail_calls(const std::string& message) {
  for (const auto& [id, call] : std::exchange(calls_, {})) {
    call->finish(Outcome::failure(Code::outcome_unknown, message));
  }
}

}  // namespace gyre::node
