#include "node/peer_codec.hpp"
#include "trial.hpp"

namespace gyre::fuzz {
namespace {

using Kind = node::PeerFrame::Kind;

std::string rewrite(const node::PeerFrame& frame) {
  Buffer out;
  if (frame.kind == Kind::hello) {
    node::write_hello(out);
  } else if (frame.kind == Kind::welcome) {
    node::write_welcome(out, frame.id);
  } else if (frame.kind == Kind::farewell) {
    node::write_farewell(out);
  } else if (frame.kind == Kind::call) {
    node::write_call(out, frame.id, frame.call);
  } else if (frame.kind == Kind::moved) {
    node::write_moved(out, frame.id, frame.call);
  } else if (frame.kind == Kind::standing) {
    node::write_standing(out, frame.standing);
  } else if (frame.kind == Kind::sessions) {
    node::write_sessions(out, frame.id, frame.payload);
  } else if (frame.kind == Kind::notice) {
    node::write_notice(out, frame.id, frame.notice);
  } else if (frame.kind == Kind::cancel) {
    node::write_cancel(out, frame.id);
  } else {
    node::write_outcome(out, frame.id,
                        {frame.code, frame.was_found, Buffer(frame.payload),
                         std::string(frame.field), std::string(frame.stack)});
  }
  return std::string(out.view());
}

std::string transcribe(const Pieces& pieces) {
  std::string transcript;
  decode_pieces(node::PeerDecoder(), pieces, [&](const auto& frame, std::string_view bytes) {
    if (frame.kind == Kind::malformed) {
      transcript += '!';
      return false;
    }
    std::string expected(bytes);
    if (frame.kind == Kind::outcome) {
      // Any byte but 0 is read as true.
      constexpr std::size_t found_offset = 14;
      expected[found_offset] = expected[found_offset] != 0 ? '\1' : '\0';
    }
    // The writer shortens an error's field and stack.
    require(std::max(frame.field.size(), frame.stack.size()) > max_key_size ||
                rewrite(frame) == expected,
            "a frame is written as it was read");
    transcript += expected;
    return true;
  });
  return transcript;
}

}  // namespace

void run_trial(FuzzedDataProvider& input) {
  require_any_split(input, transcribe);
}

}  // namespace gyre::fuzz
