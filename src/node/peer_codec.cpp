#include "node/peer_codec.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <initializer_list>

namespace gyre::node {
namespace {

static_assert(std::endian::native == std::endian::little);

using Length = std::uint32_t;

// A payload, and a call chain of the longest keys.
constexpr std::size_t longest_frame = max_payload_size + (std::size_t{4} << 20);

constexpr std::size_t longest_stack = std::size_t{64} * 1024;

template <class Number>
char* put(char* out, Number number) {
  std::memcpy(out, &number, sizeof number);
  return out + sizeof number;
}

void write_frame(Buffer& out, PeerFrame::Kind kind, std::uint64_t id,
                 std::initializer_list<std::uint8_t> flags,
                 std::initializer_list<std::string_view> texts) {
  std::size_t size = sizeof kind + sizeof id + flags.size();
  for (const std::string_view text : texts) {
    size += sizeof(Length) + text.size();
  }
  char* cursor = out.prepare(sizeof(Length) + size);
  cursor = put(put(put(cursor, static_cast<Length>(size)), kind), id);
  for (const std::uint8_t flag : flags) {
    cursor = put(cursor, flag);
  }
  for (const std::string_view text : texts) {
    cursor = put(cursor, static_cast<Length>(text.size()));
    cursor += text.copy(cursor, text.size());
  }
  out.commit(cursor);
}

void write_call_as(PeerFrame::Kind kind, Buffer& out, std::uint64_t id, const Call& call) {
  const TraceContext& trace = call.cause.trace;
  const std::array ids{trace.id_high, trace.id_low, trace.span_id};
  const auto flags =
      static_cast<std::uint8_t>((trace.is_sampled ? 1 : 0) | (trace.is_shared ? 2 : 0));
  write_frame(out, kind, id,
              {std::to_underlying(call.mode), std::to_underlying(call.purpose), flags},
              {call.type,
               call.method,
               call.key,
               call.chain,
               call.once,
               call.arguments,
               {reinterpret_cast<const char*>(ids.data()), sizeof ids},
               trace.state,
               call.cause.cmd});
}

// Past the end it gives zeros and empty texts, and remembers.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <class Number>
  Number number() {
    std::array<char, sizeof(Number)> bytes{};
    take(bytes.size()).copy(bytes.data(), bytes.size());
    return std::bit_cast<Number>(bytes);
  }
  std::string_view text() { return take(number<Length>()); }
  bool has_read_exactly_all() const { return rest_.empty() && !has_overrun_; }

 private:
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) {
      has_overrun_ = true;
      return {};
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
  bool has_overrun_ = false;
};

bool read_frame(Reader reader, PeerFrame& frame) {
  frame.kind = reader.number<PeerFrame::Kind>();
  frame.id = reader.number<std::uint64_t>();
  if (frame.kind == PeerFrame::Kind::call || frame.kind == PeerFrame::Kind::moved) {
    Call& call = frame.call;
    call.mode = reader.number<CallMode>();
    call.purpose = reader.number<Call::Purpose>();
    const auto flags = reader.number<std::uint8_t>();
    for (auto* text :
         {&call.type, &call.method, &call.key, &call.chain, &call.once, &call.arguments}) {
      *text = reader.text();
    }
    call.slot = slot_of(call.key);
    Reader ids(reader.text());
    call.cause = {{ids.number<std::uint64_t>(), ids.number<std::uint64_t>(),
                   ids.number<std::uint64_t>(), (flags & 1) != 0, (flags & 2) != 0, reader.text()},
                  reader.text()};
    return call.mode <= CallMode::erase && call.purpose <= Call::Purpose::adoption && flags <= 3 &&
           ids.has_read_exactly_all() && reader.has_read_exactly_all();
  }
  if (frame.kind == PeerFrame::Kind::outcome) {
    frame.code = reader.number<Code>();
    frame.was_found = reader.number<std::uint8_t>() != 0;
    frame.field = reader.text();
    frame.stack = reader.text();
    frame.payload = reader.text();
    return reader.has_read_exactly_all();
  }
  if (frame.kind == PeerFrame::Kind::sessions) {
    frame.payload = reader.text();
    return reader.has_read_exactly_all();
  }
  if (frame.kind == PeerFrame::Kind::notice) {
    const auto kind = reader.number<Notice::Kind>();
    const auto addressee = reader.number<std::uint16_t>();
    frame.notice = {kind, reader.text(), reader.text(), addressee};
    return frame.notice.kind <= Notice::Kind::mark && reader.has_read_exactly_all();
  }
  if (frame.kind == PeerFrame::Kind::standing) {
    Reader numbers(reader.text());
    frame.standing = {numbers.number<std::uint32_t>(), numbers.number<std::uint32_t>(), frame.id};
    return numbers.has_read_exactly_all() && reader.has_read_exactly_all();
  }
  const bool is_greeting = frame.kind == PeerFrame::Kind::hello && frame.id == PeerFrame::greeting;
  return (is_greeting || frame.kind == PeerFrame::Kind::cancel ||
          frame.kind == PeerFrame::Kind::welcome ||
          (frame.kind == PeerFrame::Kind::farewell && frame.id == 0)) &&
         reader.has_read_exactly_all();
}

}  // namespace

void write_hello(Buffer& out) {
  write_frame(out, PeerFrame::Kind::hello, PeerFrame::greeting, {}, {});
}

void write_call(Buffer& out, std::uint64_t id, const Call& call) {
  write_call_as(PeerFrame::Kind::call, out, id, call);
}

void write_moved(Buffer& out, std::uint64_t id, const Call& call) {
  write_call_as(PeerFrame::Kind::moved, out, id, call);
}

void write_standing(Buffer& out, Standing standing) {
  const std::array numbers{standing.epoch, standing.version};
  write_frame(out, PeerFrame::Kind::standing, standing.view, {},
              {{reinterpret_cast<const char*>(numbers.data()), sizeof numbers}});
}

void write_welcome(Buffer& out, std::uint64_t token) {
  write_frame(out, PeerFrame::Kind::welcome, token, {}, {});
}

void write_farewell(Buffer& out) {
  write_frame(out, PeerFrame::Kind::farewell, 0, {}, {});
}

void write_sessions(Buffer& out, std::uint64_t id, std::string_view piece) {
  write_frame(out, PeerFrame::Kind::sessions, id, {}, {piece});
}

void write_notice(Buffer& out, std::uint64_t id, const Notice& notice) {
  write_frame(out, PeerFrame::Kind::notice, id,
              {std::to_underlying(notice.kind), static_cast<std::uint8_t>(notice.addressee),
               static_cast<std::uint8_t>(notice.addressee >> 8)},
              {notice.name, notice.payload});
}

void write_cancel(Buffer& out, std::uint64_t id) {
  write_frame(out, PeerFrame::Kind::cancel, id, {}, {});
}

// Only an error's text can be too long here, since a reply is checked as it is written.
void write_outcome(Buffer& out, std::uint64_t id, const Outcome& outcome) {
  write_frame(out, PeerFrame::Kind::outcome, id,
              {std::to_underlying(outcome.code), static_cast<std::uint8_t>(outcome.was_found)},
              {std::string_view(outcome.field).substr(0, max_key_size),
               std::string_view(outcome.stack).substr(0, longest_stack),
               outcome.payload.view().substr(0, max_payload_size)});
}

net::Decoded<PeerFrame> PeerDecoder::decode(std::span<char> input) {
  const std::string_view bytes(input.data(), input.size());
  if (bytes.size() < sizeof(Length)) {
    return {};
  }
  const std::size_t size = Reader(bytes).number<Length>();
  if (size <= longest_frame && bytes.size() < sizeof(Length) + size) {
    return {};
  }
  if (size > longest_frame || !read_frame(Reader(bytes.substr(sizeof(Length), size)), frame_)) {
    frame_.kind = PeerFrame::Kind::malformed;
    return {bytes.size(), &frame_};
  }
  return {sizeof(Length) + size, &frame_};
}

}  // namespace gyre::node
