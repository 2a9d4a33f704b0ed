// The frames that workers exchange. Numbers are little-endian, and a text is its u32 length and
// its bytes. A frame is its u32 length, a u8 kind, a u64 id, and then:
//
//   hello    nothing; the id is "gyre" and the protocol's u32 version. It opens a link.
//   call     u8 mode, u8 trace flags (1 sampled, 2 shared), then the texts type, method, key,
//   chain,
//            once, arguments, trace ids (three u64), tracestate and Cmd.
//   cancel   nothing. It withdraws the call with that id, if that has not started.
//   outcome  u8 code, u8 found, then the texts field, stack and payload.
//   moved    the call with that id, sent back unrun by a worker that does not own its slot.
//   standing nothing; the id is the sender's u32 table epoch and its u32 module version.
//   sessions a text: the next piece of the packed Sessions of a move. It gets an outcome.
//   notice   u8 kind, then the texts name and payload. It gets an outcome, unless its id is 0.
#pragma once

#include <cstdint>

#include <gyre/net/codec.hpp>

#include "app/call.hpp"

namespace gyre::node {

struct Standing {
  std::uint32_t epoch;
  std::uint32_t version;

  bool operator==(const Standing&) const = default;
};

struct PeerFrame {
  enum class Kind : std::uint8_t {
    hello = 1,
    call = 2,
    cancel = 3,
    outcome = 4,
    moved = 5,
    standing = 6,
    sessions = 7,
    notice = 8,
    malformed = 255
  };

  static constexpr std::uint64_t version = 2;
  static constexpr std::uint64_t greeting = 0x65'72'79'67 | (version << 32);

  Standing standing() const {
    return {static_cast<std::uint32_t>(id), static_cast<std::uint32_t>(id >> 32)};
  }

  Kind kind = Kind::malformed;
  std::uint64_t id = 0;
  Call call;
  Notice notice;
  Code code = Code::ok;
  bool was_found = false;
  std::string_view field;
  std::string_view stack;
  std::string_view payload;
};

void write_hello(Buffer& out);
void write_call(Buffer& out, std::uint64_t id, const Call& call);
void write_moved(Buffer& out, std::uint64_t id, const Call& call);
void write_standing(Buffer& out, Standing standing);
void write_sessions(Buffer& out, std::uint64_t id, std::string_view piece);
void write_notice(Buffer& out, std::uint64_t id, const Notice& notice);
void write_cancel(Buffer& out, std::uint64_t id);
void write_outcome(Buffer& out, std::uint64_t id, const Outcome& outcome);

class PeerDecoder {
 public:
  using Message = PeerFrame;

  net::Decoded<PeerFrame> decode(std::span<char> input);

 private:
  PeerFrame frame_;
};

}  // namespace gyre::node
