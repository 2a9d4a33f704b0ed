#include "node/channel.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <gyre/core/loop.hpp>

namespace gyre::node {
namespace {

constexpr std::size_t longest_text = std::size_t{32} * 1024;

struct alignas(cmsghdr) ControlSpace {
  std::array<char, CMSG_SPACE(most_descriptors_per_message * sizeof(int))> bytes;
};

}  // namespace

bool send_message(int channel, ChannelMessage::Kind kind, std::string_view text,
                  std::span<const int> descriptors) {
  std::array<iovec, 2> parts{
      {{&kind, sizeof kind},
       {const_cast<char*>(text.data()), std::min(text.size(), longest_text)}}};
  msghdr header{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  ControlSpace control{};
  if (!descriptors.empty()) {
    header.msg_control = &control;
    header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  }
  return sendmsg(channel, &header, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

std::optional<ChannelMessage> receive_message(int channel) {
  std::array<char, 1 + longest_text> bytes;
  iovec part{bytes.data(), bytes.size()};
  ControlSpace control;
  msghdr header{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  ssize_t size = recvmsg(channel, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == ECONNRESET) {
    // The other side left messages unread. Its own are still here, behind this error.
    size = recvmsg(channel, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  }
  if (size < 0 && errno == EAGAIN) {
    return std::nullopt;
  }
  if (size <= 0) {
    return ChannelMessage{.kind = ChannelMessage::Kind::end};
  }
  ChannelMessage message{.kind = static_cast<ChannelMessage::Kind>(bytes[0]),
                         .text = {bytes.data() + 1, bytes.data() + size}};
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
    const std::size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    message.descriptors.reserve(count);
    for (std::size_t index = 0; index < count; ++index) {
      int number = 0;
      std::memcpy(&number, CMSG_DATA(rights) + (index * sizeof number), sizeof number);
      message.descriptors.emplace_back(number);
    }
  }
  return message;
}

Channel::Channel(Loop& loop, Descriptor socket, std::function<void(ChannelMessage&)> on_message,
                 std::function<void()> on_batch)
    : on_message_(std::move(on_message)),
      on_batch_(std::move(on_batch)),
      watch_(loop, std::move(socket), [this](Readiness) {
        while (read() && !watch_.loop().over_budget()) {
        }
        if (!has_ended_) {
          watch_.expect(Readiness::readable);
        }
        if (on_batch_) {
          on_batch_();
        }
      }) {
  watch_.expect(Readiness::readable);
}

bool Channel::read() {
  std::optional<ChannelMessage> message = has_ended_ ? std::nullopt : receive_message(descriptor());
  if (message) {
    has_ended_ = message->kind == ChannelMessage::Kind::end;
    on_message_(*message);
  }
  return message.has_value();
}

void Channel::send(ChannelMessage message) {
  unsent_.push_back(std::move(message));
  if (unsent_.size() == 1) {
    flush();
  }
}

bool Channel::try_send(ChannelMessage::Kind kind, std::string_view text,
                       std::span<const int> descriptors) {
  return unsent_.empty() && send_message(descriptor(), kind, text, descriptors);
}

// By a timer, since too many descriptors in flight is a refusal that no readiness follows.
void Channel::flush() {
  for (; !unsent_.empty(); unsent_.pop_front()) {
    const ChannelMessage& message = unsent_.front();
    std::vector<int> numbers(message.descriptors.size());
    std::ranges::transform(message.descriptors, numbers.begin(), &Descriptor::number);
    if (!send_message(descriptor(), message.kind, message.text, numbers) && errno != EPIPE &&
        errno != ECONNRESET) {
      watch_.loop().set_timer(retry_timer_, Duration(1));
      return;
    }
  }
}

}  // namespace gyre::node
