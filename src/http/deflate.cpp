#include "http/deflate.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <charconv>
#include <new>
#include <set>

#include "http/syntax.hpp"

namespace gyre::http {
namespace {

constexpr std::size_t window_size = std::size_t{1} << MAX_WBITS;

// What ends a flushed block, and is left off each message (7.2.1).
constexpr std::string_view tail("\0\0\xff\xff", 4);

struct Streams {
  Streams() {
    constexpr int memory_level = 8;
    if (deflateInit2(&out, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK ||
        inflateInit2(&in, -MAX_WBITS) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Streams(const Streams&) = delete;
  ~Streams() {
    deflateEnd(&out);
    inflateEnd(&in);
  }

  z_stream out{};
  z_stream in{};
};

Streams& streams() {
  thread_local Streams own;
  return own;
}

void set_input(z_stream& stream, std::string_view bytes) {
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
}

void set_output(z_stream& stream, std::string& bytes, std::size_t used) {
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data() + used);
  stream.avail_out = static_cast<uInt>(bytes.size() - used);
}

}  // namespace

std::string deflate_message(std::string_view plain) {
  z_stream& stream = streams().out;
  deflateReset(&stream);
  constexpr std::size_t room_for_flush = 16;
  std::string packed(deflateBound(&stream, plain.size()) + room_for_flush, '\0');
  set_input(stream, plain);
  set_output(stream, packed, 0);
  deflate(&stream, Z_SYNC_FLUSH);
  packed.resize(stream.total_out - tail.size());
  return packed;
}

std::optional<std::string> inflate_message(std::string_view packed, std::string_view window,
                                           std::size_t max_size) {
  z_stream& stream = streams().in;
  inflateReset(&stream);
  if (!window.empty()) {
    inflateSetDictionary(&stream, reinterpret_cast<const Bytef*>(window.data()),
                         static_cast<uInt>(window.size()));
  }
  std::string plain(std::min(max_size + 1, (4 * packed.size()) + 256), '\0');
  std::size_t used = 0;
  for (const std::string_view input : {packed, tail}) {
    set_input(stream, input);
    do {
      plain.resize(used < plain.size() ? plain.size() : std::min(max_size + 1, 2 * used));
      set_output(stream, plain, used);
      const int status = inflate(&stream, Z_SYNC_FLUSH);
      used = plain.size() - stream.avail_out;
      if (status == Z_STREAM_END) {
        // A message may go on after a final block (7.2.3.4).
        inflateResetKeep(&stream);
      } else if (status != Z_OK && status != Z_BUF_ERROR) {
        return std::nullopt;
      }
    } while (used <= max_size && (stream.avail_in > 0 || stream.avail_out == 0));
  }
  plain.resize(used);
  return plain;
}

void slide_window(std::string& window, std::string_view plain) {
  plain.remove_prefix(plain.size() - std::min(plain.size(), window_size));
  window.erase(0, window.size() - std::min(window.size(), window_size - plain.size()));
  window += plain;
}

std::optional<DeflateTerms> DeflateTerms::parse(std::string_view element, bool is_server) {
  if (!equals_ignoring_case(trim(take_until(element, ';')), "permessage-deflate")) {
    return std::nullopt;
  }
  DeflateTerms terms;
  for (std::set<std::string_view> seen; !element.empty();) {
    std::string_view value = take_until(element, ';');
    std::string_view name = trim(take_until(value, '='));
    value = trim(value);
    value = value.size() > 2 && value.starts_with('"') && value.ends_with('"')
                ? value.substr(1, value.size() - 2)
                : value;
    const bool is_new = seen.insert(name).second;
    const std::string_view side = take_until(name, '_');
    const bool is_own = (side == "server") == is_server;
    int bits = 0;
    const bool has_bits = std::from_chars(value.begin(), value.end(), bits).ptr == value.end() &&
                          bits >= (is_own ? MAX_WBITS : 8) && bits <= MAX_WBITS;
    const bool is_valid =
        name == "no_context_takeover"
            ? value.empty()
            : name == "max_window_bits" && (has_bits || (value.empty() && is_server && !is_own));
    if (!is_new || !is_valid || (side != "server" && side != "client")) {
      return std::nullopt;
    }
    terms.peer_keeps_context &= is_own || name != "no_context_takeover";
    terms.names_own_window |= is_own && name == "max_window_bits";
  }
  return terms;
}

}  // namespace gyre::http
