#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include <cerrno>

#include <gyre/core/loop.hpp>
#include <gyre/core/stream.hpp>

#include "core/backend.hpp"
#include "core/signal_block.hpp"

namespace gyre {
namespace {

constexpr std::size_t unread_threshold = std::size_t{64} * 1024;

}  // namespace

Stream::Stream(Loop& loop, Descriptor socket) : IoHandle(loop, std::move(socket)) {
  loop.backend().take(*this, Backend::Intake::bytes);
}

void Stream::post() {
  loop().post_flush(*this);
}

// A failure is left for the next ordinary send to find.
std::size_t Stream::send_file(int file, std::uint64_t offset, std::size_t count) {
  if (life_ != Life::open || sending_ != Sending::idle || is_congested()) {
    return 0;
  }
  const auto account_for = [&](ssize_t result) {
    const auto sent = static_cast<std::size_t>(std::max<ssize_t>(result, 0));
    sent_total_ += static_cast<std::uint32_t>(sent);
    return sent;
  };
  if (!output_.empty()) {
    output_.consume(account_for(::send(descriptor(), output_.data(), output_.size(),
                                       MSG_DONTWAIT | MSG_NOSIGNAL | MSG_MORE)));
  }
  if (!output_.empty()) {
    return 0;
  }
  auto position = static_cast<off_t>(offset);
  return account_for(
      write_without_signal(count, [&] { return sendfile(descriptor(), file, &position, count); }));
}

void Stream::write_through(std::string_view bytes) {
  constexpr std::size_t worth_a_call = std::size_t{96} * 1024;
  if (bytes.size() >= worth_a_call && !filters_ && life_ == Life::open &&
      sending_ == Sending::idle && !is_congested()) {
    iovec pieces[] = {{output_.data(), output_.size()},
                      {const_cast<char*>(bytes.data()), bytes.size()}};
    const msghdr message{.msg_iov = pieces, .msg_iovlen = std::size(pieces)};
    const auto sent = static_cast<std::size_t>(
        std::max<ssize_t>(sendmsg(descriptor(), &message, MSG_DONTWAIT | MSG_NOSIGNAL), 0));
    sent_total_ += static_cast<std::uint32_t>(sent);
    bytes.remove_prefix(sent - std::min(sent, output_.size()));
    output_.consume(sent);
  }
  output().append(bytes);
}

void Stream::resume_input() {
  is_paused_ = false;
  is_revisit_due_ = true;
  schedule();
}

void Stream::push_filter(std::unique_ptr<Filter> filter, std::string_view already_read) {
  if (!filters_) {
    filters_ = std::make_unique<FilterStack>();
  }
  filters_->push(std::move(filter), std::move(output_));
  filters_->put_back(already_read);
  is_revisit_due_ = true;
  schedule();
}

// The output is empty, so it holds these bytes until `on_input` has said what it leaves.
void Stream::leave(std::string_view already_read) {
  life_ = Life::leaving;
  output_.append(already_read);
  loop().backend().take(*this, Backend::Intake::nothing);
  schedule();
}

void Stream::finish_leaving() {
  if (loop().backend().is_taking(*this)) {
    schedule();
    return;
  }
  life_ = Life::closed;
  output_.append(unread_.view());
  on_left(release_descriptor(), output_.view());
  on_closed(0);
}

void Stream::preload(std::string_view bytes) {
  unread_.append(bytes);
  resume_input();
}

void Stream::end_output() {
  if (life_ == Life::open) {
    life_ = Life::ending_output;
    schedule();
  }
}

void Stream::close() {
  if (is_open()) {
    if (life_ == Life::output_ended) {
      output_.clear();
    }
    life_ = Life::closing;
    schedule();
  }
}

void Stream::abort(int error) {
  if (life_ < Life::failed) {
    const linger reset{.l_onoff = 1, .l_linger = 0};
    setsockopt(descriptor(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    fail(error);
  }
}

void Stream::fail(int error) {
  if (life_ < Life::failed) {
    life_ = Life::failed;
    error_ = static_cast<std::uint8_t>(error);
    schedule();
  }
}

std::size_t Stream::undelivered() const {
  int queued = 0;
  ioctl(descriptor(), SIOCOUTQ, &queued);
  return unsent() + queued;
}

void Stream::on_received(std::span<char> bytes) {
  if (!is_open()) [[unlikely]] {
    if (life_ == Life::leaving) {
      unread_.append({bytes.data(), bytes.size()});
    }
    return;
  }
  if (filters_) [[unlikely]] {
    filters_->receive({bytes.data(), bytes.size()});
    show_unread();
  } else if (unread_.empty() && wants_input()) {
    const std::size_t used = on_input(bytes);
    if (used == bytes.size()) {
      return;
    }
    unread_.append({bytes.data() + used, bytes.size() - used});
  } else {
    unread_.append({bytes.data(), bytes.size()});
    show_unread();
  }
  settle_input();
}

void Stream::on_receive_ended(int error) {
  if (error != 0) {
    fail(error);
    return;
  }
  receiving_ = std::max(receiving_, Receiving::ended);
  settle_input();
}

void Stream::show_unread() {
  if (filters_ && wants_input()) {
    show_filtered();
  } else if (!unread_.empty() && wants_input()) {
    unread_.consume(on_input({unread_.data(), unread_.size()}));
  }
}

// Input is decoded only as the handler uses it, so a filter that inflates cannot flood memory.
void Stream::show_filtered() {
  if (filters_->has_new_filters()) {
    filters_->put_back(unread_.view());
    unread_.clear();
  }
  bool has_news = !unread_.empty();
  while (wants_input()) {
    if (!has_news) {
      const bool was_established = filters_->is_established();
      has_news = filters_->decode(unread_);
      if (!was_established && filters_->is_established()) {
        on_established();
      }
    }
    if (!std::exchange(has_news, false)) {
      if (filters_->has(Filter::Ending::seen) && receiving_ < Receiving::ended) {
        receiving_ = Receiving::ended;
        loop().backend().take(*this, Backend::Intake::nothing);
      }
      close_if_filter_failed();
      break;
    }
    if (wants_input()) {
      unread_.consume(on_input({unread_.data(), unread_.size()}));
    }
    if (wants_input() && filters_->undecoded_size() > 0 && loop().over_budget()) {
      resume_input();
    }
  }
  schedule();
}

// It closes gently, so that an alert reaches the peer.
void Stream::close_if_filter_failed() {
  if (filters_->failure() && life_ < Life::failed) {
    life_ = Life::closing;
    error_ = EPROTO;
  }
}

void Stream::encode_output() {
  filters_->encode(output_, life_ != Life::open);
  close_if_filter_failed();
  if (life_ == Life::closing) {
    output_.clear();  // It was waiting for a handshake, which can no longer end.
  }
}

void Stream::settle_input() {
  if (life_ == Life::leaving) {
    return;
  }
  const bool is_backed_up = !wants_input() && unread_size() >= unread_threshold;
  if (receiving_ == Receiving::running && is_backed_up) {
    receiving_ = Receiving::stopped;
    loop().backend().take(*this, Backend::Intake::nothing);
  } else if (receiving_ == Receiving::stopped && !is_backed_up) {
    receiving_ = Receiving::running;
    loop().backend().take(*this, Backend::Intake::bytes);
  } else if (receiving_ == Receiving::ended && wants_input()) {
    receiving_ = Receiving::end_reported;
    on_input_ended();
  }
}

void Stream::on_turn() {
  if (life_ == Life::closed) {
    output_.clear();
    return;
  }
  if (is_revisit_due_) {
    is_revisit_due_ = false;
    show_unread();
    settle_input();
    if (!is_revisit_due_) {
      withdraw();  // What the handler wrote leaves now.
    }
  }
  if (life_ == Life::leaving) [[unlikely]] {
    finish_leaving();
    return;
  }
  if (filters_ && life_ != Life::failed) [[unlikely]] {
    encode_output();
  }
  Buffer& bytes = outgoing();
  if (life_ == Life::output_ended) {
    bytes.clear();
  }
  if (sending_ == Sending::idle && !bytes.empty() && life_ != Life::failed) {
    sending_ = Sending::in_flight;
    in_flight_ = static_cast<std::uint32_t>(std::min<std::size_t>(bytes.size(), UINT32_MAX));
    const bool is_last = life_ != Life::open && error_ == 0;
    loop().backend().send(*this, std::move(bytes), is_last);
  } else {
    settle_output();
  }
}

void Stream::on_sent(int result, Buffer bytes) {
  const bool was_congested = is_congested();
  in_flight_ = 0;
  sending_ = Sending::idle;
  if (result < 0 && result != -EAGAIN) {
    fail(-result);
    return;
  }
  if (result > 0) {
    sent_total_ += result;
    bytes.consume(result);
  }
  if (!bytes.empty()) {
    bytes.append(outgoing().view());
    outgoing() = std::move(bytes);
    sending_ = Sending::awaiting_room;
    loop().backend().watch(*this, Readiness::writable);
  } else if (!outgoing().empty()) {
    schedule();
  }
  if (was_congested && !is_congested() && is_open()) {
    on_drained();
  }
  if (life_ != Life::open) {
    settle_output();
  }
}

void Stream::on_ready(Readiness /*readiness*/) {
  sending_ = Sending::idle;
  schedule();
}

// May destroy the stream.
void Stream::settle_output() {
  // A turn that is still due may have a filter's last words to send.
  const bool is_all_sent = sending_ == Sending::idle && unsent() == 0 && !(filters_ && is_posted());
  if (life_ == Life::ending_output && is_all_sent) {
    life_ = Life::output_ended;
    ::shutdown(descriptor(), SHUT_WR);
    on_drained();
  } else if (life_ == Life::failed || (life_ == Life::closing && is_all_sent)) {
    life_ = Life::closed;
    close_descriptor();
    output_.clear();
    on_closed(error_);
  }
}

}  // namespace gyre
