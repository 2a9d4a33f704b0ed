#include "core/inbox.hpp"

#include <sys/eventfd.h>

#include <atomic>
#include <memory>

#include <gyre/core/error.hpp>
#include <gyre/core/loop.hpp>

#include "core/duplicate.hpp"

namespace gyre {

using detail::Letter;

// A stack without a lock, because a sender may be a thread of low priority, and the loop must never
// wait for one that has lost its core.
class detail::LetterSlot final : public Counted {
 public:
  explicit LetterSlot(std::size_t capacity) : capacity_(capacity) {}

  // The slot's own descriptor lasts as long as any handle, so no sender meets a reused number.
  Descriptor copy_bell() const { return duplicate(bell_); }

  bool is_full() const { return undelivered_ >= capacity_ && latest_ != &closed_; }

  bool push(std::unique_ptr<Letter> letter) {
    ++undelivered_;
    Letter* earlier = latest_;
    do {
      if (earlier == &closed_) {
        return false;
      }
      letter->earlier = earlier;
    } while (!latest_.compare_exchange_weak(earlier, letter.get()));
    std::ignore = letter.release();
    if (earlier == nullptr) {
      eventfd_write(bell_.number(), 1);
    }
    return true;
  }

  // The bell is silenced first, so that a letter which misses this batch rings it again.
  void collect(List<Letter>& into) {
    eventfd_t rings = 0;
    eventfd_read(bell_.number(), &rings);
    append_oldest_first(latest_.exchange(nullptr), into);
  }

  void close(List<Letter>& into) { append_oldest_first(latest_.exchange(&closed_), into); }

  void note_delivery() { --undelivered_; }

 private:
  struct Closed final : Letter {
    void deliver() override {}
  };

  static void append_oldest_first(Letter* latest, List<Letter>& into) {
    List<Letter> batch;
    for (Letter* letter = latest; letter != nullptr; letter = letter->earlier) {
      List<Letter> newer;
      newer.splice(batch);
      batch.push_back(*letter);
      batch.splice(newer);
    }
    into.splice(batch);
  }

  const std::size_t capacity_;
  const Descriptor bell_{check_system_call(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "eventfd")};
  std::atomic<Letter*> latest_ = nullptr;
  std::atomic<std::size_t> undelivered_ = 0;
  Closed closed_;
};

LoopHandle::LoopHandle(detail::LetterSlot* slot) : slot_(slot) {}

bool LoopHandle::send(Letter* owned, Room room) const {
  std::unique_ptr<Letter> letter(owned);
  if (!slot_) {
    return false;
  }
  if (room == Room::needed && slot_->is_full()) {
    throw Error(Code::overloaded, "the loop's inbox is full; post less, or raise inbox_size");
  }
  // The letter may destroy this handle, and stop the loop for good, before `push` has returned.
  const auto slot = slot_;
  return slot->push(std::move(letter));
}

Inbox::Inbox(Loop& loop, std::size_t capacity)
    : handle_(new detail::LetterSlot(capacity)),
      bell_(loop, handle_.slot_->copy_bell(), [this](Readiness) { on_bell(); }) {
  bell_.expect(Readiness::readable);
}

Inbox::~Inbox() {
  handle_.slot_->close(collected_);
  while (Letter* letter = collected_.pop_front()) {
    delete letter;
  }
}

void Inbox::on_bell() {
  handle_.slot_->collect(collected_);
  bell_.expect(Readiness::readable);
  bell_.loop().post(*this);
}

void Inbox::on_turn() {
  while (!collected_.empty()) {
    // Posted beforehand, so that the rest are delivered even if this letter throws.
    bell_.loop().post(*this);
    const std::unique_ptr<Letter> letter(collected_.pop_front());
    handle_.slot_->note_delivery();
    letter->deliver();
    if (bell_.loop().over_budget()) {
      return;
    }
  }
  withdraw();
}

}  // namespace gyre
