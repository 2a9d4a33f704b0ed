// Memory that one worker writes and its master reads: its metrics, whether its loop is busy, and
// what it was doing when it stalled or crashed. So the master knows these even when the worker is
// stuck or dead. A worker's bug may overwrite any of it, and the master trusts none.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#include "core/mapping.hpp"

namespace gyre::node {

template <std::size_t Room>
struct FixedText {
  void set(std::string_view text) {
    size = static_cast<std::uint32_t>(text.copy(bytes.data(), Room));
  }
  std::string get() const { return {bytes.data(), std::min<std::size_t>(size, Room)}; }

  std::uint32_t size;
  std::array<char, Room> bytes;
};

/// A signal handler writes it.
struct Incident {
  struct Frame {
    /// From the start of the object, and inside the instruction that is running or calling.
    std::uint64_t offset;
    /// Empty for the program itself.
    FixedText<1020> object;
  };

  /// 0 while there is none. For a stall, the `busy_since` of its turn, once the rest is written.
  std::atomic<std::int64_t> mark;
  int signal;
  std::uint64_t fault_address;
  std::uint64_t trace_id_high;
  std::uint64_t trace_id_low;
  FixedText<256> cmd;
  FixedText<128> session_type;
  FixedText<128> session_method;
  FixedText<128> session_key;
  std::atomic<std::uint32_t> frame_count;
  std::array<Frame, 48> frames;
};

struct BlackBox {
  /// The clock's nanoseconds when the present turn began, or 0 while the loop sleeps.
  std::atomic<std::int64_t> busy_since;
  std::atomic<std::int64_t> busy_nanoseconds;
  Incident stall;
  Incident crash;
};

class Vitals {
 public:
  /// Where the page of metrics starts. A multiple of any page size.
  static constexpr std::size_t metrics_offset = std::size_t{128} << 10;
  static_assert(sizeof(BlackBox) <= metrics_offset);

  static Descriptor create_file();

  explicit Vitals(Descriptor file);

  const Descriptor& file() const { return file_; }
  const BlackBox& box() const { return *static_cast<const BlackBox*>(mapping_.data()); }
  const std::uint64_t* metrics() const {
    return static_cast<const std::uint64_t*>(mapping_.data()) + (metrics_offset / 8);
  }

 private:
  Descriptor file_;
  Mapping mapping_;
};

/// Asks a worker where it is. Its value is a SystemCall.
int stall_signal();

/// One that a worker is asleep in, which the signal would cut short.
struct SystemCall {
  std::uint64_t next_instruction : 48;
  std::uint64_t number : 16;
};

}  // namespace gyre::node
