#include <gyre/core/channel.hpp>

namespace gyre::detail {

ChannelState::ChannelState(std::size_t capacity) : room(capacity) {
  if (capacity == 0) {
    throw Error(Code::internal, "give a Channel a capacity of at least 1");
  }
}

ChannelState::~ChannelState() {
  while (Item* item = items_.pop_front()) {
    delete item;
  }
}

void ChannelState::push(Permits::Claim& claim, Item* owned) {
  claim.spend();
  items_.push_back(*owned);
  ++size_;
  stock.add();
}

void ChannelState::pop(Permits::Claim& claim) {
  claim.spend();
  delete items_.pop_front();
  --size_;
  room.add();
  end_if_drained();
}

void ChannelState::close() {
  room.close();
  end_if_drained();
}

// Receivers wait on while any item is left, because the one that it is due to may never take it.
void ChannelState::end_if_drained() {
  if (room.is_closed() && items_.empty()) {
    stock.close();
  }
}

void ChannelState::refuse_send() {
  throw Error(Code::unavailable, "cannot send: the Channel is closed");
}

}  // namespace gyre::detail
