#include "net/inflater.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

namespace gyre::net {
namespace {

class GzipInflater final : public Inflater {
 public:
  GzipInflater() {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  GzipInflater(const GzipInflater&) = delete;
  ~GzipInflater() override { inflateEnd(&stream_); }

 private:
  State step(std::string_view& packed, char*& room, char* room_end) override {
    const auto offered = static_cast<uInt>(std::min<std::size_t>(packed.size(), INT32_MAX));
    stream_.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream_.avail_in = offered;
    stream_.next_out = reinterpret_cast<Bytef*>(room);
    stream_.avail_out = static_cast<uInt>(std::min<std::ptrdiff_t>(room_end - room, INT32_MAX));
    const int result = ::inflate(&stream_, Z_NO_FLUSH);
    packed.remove_prefix(offered - stream_.avail_in);
    room = reinterpret_cast<char*>(stream_.next_out);
    if (result == Z_STREAM_END) {
      inflateReset(&stream_);
      return State::at_boundary;
    }
    return result == Z_OK || result == Z_BUF_ERROR ? State::goes_on : State::damaged;
  }

  z_stream stream_{};
};

class ZstdInflater final : public Inflater {
 public:
  ZstdInflater() {
    if (!context_) {
      throw std::bad_alloc();
    }
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 23);
  }

 private:
  State step(std::string_view& packed, char*& room, char* room_end) override {
    ZSTD_inBuffer input{packed.data(), packed.size(), 0};
    ZSTD_outBuffer output{room, static_cast<std::size_t>(room_end - room), 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &output, &input);
    packed.remove_prefix(input.pos);
    room += output.pos;
    if (ZSTD_isError(result) != 0) {
      return State::damaged;
    }
    return result == 0 ? State::at_boundary : State::goes_on;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<Inflater> Inflater::gzip() {
  return std::make_unique<GzipInflater>();
}

std::unique_ptr<Inflater> Inflater::zstd() {
  return std::make_unique<ZstdInflater>();
}

bool Inflater::inflate(std::string_view& packed, std::string& plain, std::size_t most) {
  State state = is_at_boundary_ ? State::at_boundary : State::goes_on;
  const std::size_t before = plain.size();
  plain.resize_and_overwrite(before + most, [&](char* begin, std::size_t /*capacity*/) {
    char* room = begin + before;
    char* const room_end = room + most;
    // Inside a member, there may be output left over without any further input.
    for (bool may_go_on = !packed.empty() || !is_at_boundary_; may_go_on;) {
      state = step(packed, room, room_end);
      may_go_on = state != State::damaged && !packed.empty() && room != room_end;
    }
    return static_cast<std::size_t>(room - begin);
  });
  is_at_boundary_ = state == State::at_boundary;
  return state != State::damaged;
}

}  // namespace gyre::net
