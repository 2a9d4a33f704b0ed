// Finds the handle that a completion is for. Descriptor numbers are reused at once, so an operation
// carries a ticket: the number, and a count of the handles that have held it.
#pragma once

#include <cstdint>
#include <vector>

#include <gyre/core/io_handle.hpp>

namespace gyre {

/// Fits the kernel's 64 bits of user data, with three to spare for the kind of operation.
struct Ticket {
  std::uint32_t descriptor;
  std::uint32_t generation;

  static constexpr unsigned generation_bits = 29;

  std::uint64_t pack() const { return (std::uint64_t{generation} << 32) | descriptor; }
  static Ticket unpack(std::uint64_t data) {
    return {static_cast<std::uint32_t>(data),
            static_cast<std::uint32_t>(data >> 32) % (1U << generation_bits)};
  }
};

/// `State` is what a back end keeps for each handle.
template <class State>
class HandleTable {
 public:
  /// Valid until a handle is next added, which any callback may do.
  struct Entry {
    IoHandle* handle = nullptr;
    std::uint32_t generation = 0;
    State state{};
  };

  void add(IoHandle& handle) {
    const std::size_t index = handle.descriptor();
    if (index >= entries_.size()) {
      entries_.resize(index + 1);
    }
    entries_[index].handle = &handle;
  }

  void remove(const IoHandle& handle) {
    Entry& entry = (*this)[handle];
    entry = {.generation = (entry.generation + 1) % (1U << Ticket::generation_bits)};
  }

  Entry& operator[](const IoHandle& handle) { return entries_[handle.descriptor()]; }

  Ticket ticket(const IoHandle& handle) {
    return {static_cast<std::uint32_t>(handle.descriptor()), (*this)[handle].generation};
  }

  /// Null if the handle has closed.
  Entry* find(Ticket ticket) {
    Entry& entry = entries_[ticket.descriptor];
    return entry.generation == ticket.generation ? &entry : nullptr;
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace gyre
