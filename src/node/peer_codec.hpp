// The frames that workers exchange. Numbers are little-endian, and a text is its u32 length and
// its bytes. A frame is its u32 length, a u8 kind, a u64 id, and then:
//
//   hello    nothing; the id is "gyre" and the protocol's u32 version. It opens a link.
//   call     u8 mode, u8 purpose, u8 trace flags (1 sampled, 2 shared), then the texts type,
//            method, key, chain, once, arguments, trace ids (three u64), tracestate and Cmd.
//   cancel   nothing. It withdraws the call with that id, if that has not started.
//   outcome  u8 code, u8 found, then the texts field, stack and payload.
//   moved    the call with that id, sent back unrun by a worker that does not own its slot.
//   standing a text of two u32, the sender's table epoch and module version; the id is its view.
//   sessions a text: the next piece of the packed Sessions of a move. It gets an outcome.
//   notice   u8 kind, u16 addressee, then the texts name and payload. It gets an outcome, unless
//            its id is 0.
//   welcome  nothing; the id is the token of a node. It answers the hello of another node.
//   farewell nothing. It asks another node to go on by a new link.
#pragma once

#include <cstdint>

#include <gyre/net/codec.hpp>

#include "app/call.hpp"

namespace gyre::node {

struct Standing {
  std::uint32_t epoch = 0;
  std::uint32_t version = 0;
  /// The serial of the ClusterView, or its epoch between nodes.
  std::uint64_t view = 0;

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
    welcome = 9,
    farewell = 10,
    malformed = 255
  };

  static constexpr std::uint64_t version = 3;
  static constexpr char hello_size = sizeof(Kind) + sizeof(std::uint64_t);
  static constexpr std::uint64_t greeting = 0x65'72'79'67 | (version << 32);

  Kind kind = Kind::malformed;
  std::uint64_t id = 0;
  Call call;
  Notice notice;
  Standing standing;
  Code code = Code::ok;
  bool was_found = false;
  std::string_view field;
  std::string_view stack;
  std::string_view payload;
};

void write_hello(Buffer& out);
void write_welcome(Buffer& out, std::uint64_t token);
void write_farewell(Buffer& out);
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
