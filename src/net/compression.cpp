// A context costs far more to make than a small message does to pack, so each thread keeps its own.

#include "net/compression.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include <gyre/core/error.hpp>

namespace gyre::net {
namespace {

struct Packed {
  enum class State { goes_on, ended, damaged };

  std::size_t written;
  State state;
};

// `step(room)` inflates into the room that it is given. The size that the input claims is ignored.
template <class Step>
std::string inflate_with(std::size_t packed_size, std::size_t max_size, Step step) {
  constexpr std::size_t largest_step = std::size_t{1} << 30;
  std::string plain;
  for (std::size_t room = (packed_size * 4) + 256; plain.size() <= max_size; room = plain.size()) {
    const std::size_t before = plain.size();
    room = std::min({room, max_size - before, largest_step}) + 1;
    plain.resize(before + room);
    const Packed result = step(plain.data() + before, room);
    plain.resize(before + result.written);
    if (result.state == Packed::State::ended) {
      break;
    }
    if (result.state == Packed::State::damaged || result.written < room) {
      throw Error(Code::invalid_argument, "a compressed message is damaged or cut short");
    }
  }
  return plain;
}

Packed::State state_of(bool has_failed, bool has_ended, bool has_input_left) {
  if (has_failed || (has_ended && has_input_left)) {
    return Packed::State::damaged;
  }
  return has_ended ? Packed::State::ended : Packed::State::goes_on;
}

constexpr int gzip_window = MAX_WBITS + 16;

template <int (*End)(z_stream*)>
struct Zlib : z_stream {
  template <class Begin>
  explicit Zlib(Begin begin) : z_stream{} {
    if (begin(this) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Zlib(const Zlib&) = delete;
  ~Zlib() { End(this); }

  void read_from(std::string_view bytes) {
    if (bytes.size() > INT32_MAX) {
      throw Error(Code::too_large, "a message for gzip is longer than 2 GiB");
    }
    next_in = reinterpret_cast<const Bytef*>(bytes.data());
    avail_in = static_cast<uInt>(bytes.size());
  }
  void write_to(char* room, std::size_t size) {
    next_out = reinterpret_cast<Bytef*>(room);
    avail_out = static_cast<uInt>(size);
  }
};

}  // namespace

std::string zstd_deflate(std::string_view plain) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t size = ZSTD_compressCCtx(context.get(), packed.data(), packed.size(),
                                             plain.begin(), plain.size(), 1);
  if (ZSTD_isError(size) != 0) {
    throw Error(Code::internal, ZSTD_getErrorName(size));
  }
  packed.resize(size);
  return packed;
}

std::string zstd_inflate(std::string_view packed, std::size_t max_size) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  return inflate_with(packed.size(), max_size, [&](char* room, std::size_t size) {
    ZSTD_outBuffer output{room, size, 0};
    const std::size_t result = ZSTD_decompressStream(context.get(), &output, &input);
    return Packed{output.pos,
                  state_of(ZSTD_isError(result) != 0, result == 0, input.pos < input.size)};
  });
}

std::string gzip_deflate(std::string_view plain) {
  thread_local Zlib<deflateEnd> stream([](z_stream* fresh) {
    return deflateInit2(fresh, Z_BEST_SPEED, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY);
  });
  deflateReset(&stream);
  stream.read_from(plain);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.write_to(packed.data(), packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  return packed;
}

std::string gzip_inflate(std::string_view packed, std::size_t max_size) {
  thread_local Zlib<inflateEnd> stream(
      [](z_stream* fresh) { return inflateInit2(fresh, gzip_window); });
  inflateReset(&stream);
  stream.read_from(packed);
  return inflate_with(packed.size(), max_size, [&](char* room, std::size_t size) {
    stream.write_to(room, size);
    const int result = inflate(&stream, Z_NO_FLUSH);
    return Packed{size - stream.avail_out,
                  state_of(result < 0, result == Z_STREAM_END, stream.avail_in > 0)};
  });
}

}  // namespace gyre::net
