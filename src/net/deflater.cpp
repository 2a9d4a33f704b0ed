#include "net/deflater.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include <gyre/core/error.hpp>

namespace gyre::net {
namespace {

constexpr std::size_t step_size = std::size_t{64} * 1024;

class GzipDeflater final : public Deflater {
 public:
  GzipDeflater() {
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) !=
        Z_OK) {
      throw std::bad_alloc();
    }
  }
  GzipDeflater(const GzipDeflater&) = delete;
  ~GzipDeflater() override { deflateEnd(&stream_); }

 private:
  bool step(std::string_view& plain, char*& room, char* room_end, bool is_last) override {
    const auto offered = static_cast<uInt>(std::min(plain.size(), step_size));
    stream_.next_in = reinterpret_cast<const Bytef*>(plain.data());
    stream_.avail_in = offered;
    stream_.next_out = reinterpret_cast<Bytef*>(room);
    stream_.avail_out = static_cast<uInt>(room_end - room);
    const int ending = is_last ? Z_FINISH : Z_SYNC_FLUSH;
    ::deflate(&stream_, offered < plain.size() ? Z_NO_FLUSH : ending);
    plain.remove_prefix(offered - stream_.avail_in);
    room = reinterpret_cast<char*>(stream_.next_out);
    return plain.empty() && room != room_end;
  }

  z_stream stream_{};
};

class ZstdDeflater final : public Deflater {
 public:
  ZstdDeflater() {
    if (!context_) {
      throw std::bad_alloc();
    }
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1);
    // Each open stream holds a window.
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, 16);
  }

 private:
  bool step(std::string_view& plain, char*& room, char* room_end, bool is_last) override {
    ZSTD_inBuffer input{plain.data(), plain.size(), 0};
    ZSTD_outBuffer output{room, static_cast<std::size_t>(room_end - room), 0};
    const std::size_t left =
        ZSTD_compressStream2(context_.get(), &output, &input, is_last ? ZSTD_e_end : ZSTD_e_flush);
    if (ZSTD_isError(left) != 0) {
      throw Error(Code::internal, ZSTD_getErrorName(left));
    }
    plain.remove_prefix(input.pos);
    room += output.pos;
    return left == 0 && plain.empty();
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

}  // namespace

std::unique_ptr<Deflater> Deflater::gzip() {
  return std::make_unique<GzipDeflater>();
}

std::unique_ptr<Deflater> Deflater::zstd() {
  return std::make_unique<ZstdDeflater>();
}

void Deflater::deflate(std::string_view plain, std::string& packed, bool is_last) {
  constexpr std::size_t framing_room = 256;
  for (bool is_done = false; !is_done;) {
    const std::size_t before = packed.size();
    packed.resize(before + std::min(plain.size(), step_size) + framing_room);
    char* room = packed.data() + before;
    is_done = step(plain, room, packed.data() + packed.size(), is_last);
    packed.resize(room - packed.data());
  }
}

}  // namespace gyre::net
