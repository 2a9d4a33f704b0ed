#include "grpc/framing.hpp"

#include <fmt/core.h>

#include <bit>
#include <climits>

#include <gyre/grpc/status.hpp>

#include "net/deflater.hpp"
#include "reflect/wording.hpp"

namespace gyre::grpc {
namespace {

constexpr std::size_t prefix_size = 5;
constexpr std::size_t largest_message = INT_MAX;
constexpr std::size_t inflated_piece = std::size_t{64} * 1024;
constexpr std::size_t inflated_in_one_turn = std::size_t{256} * 1024;

std::uint32_t big_endian(std::uint32_t number) {
  return std::endian::native == std::endian::big ? number : std::byteswap(number);
}

char* write_prefix(Buffer& out, bool is_compressed, std::size_t size) {
  char* prefix = out.prepare(prefix_size + size);
  const std::uint32_t length = big_endian(static_cast<std::uint32_t>(size));
  prefix[0] = is_compressed ? 1 : 0;
  std::memcpy(prefix + 1, &length, sizeof length);
  out.commit(prefix + prefix_size + size);
  return prefix + prefix_size;
}

std::size_t size_in_prefix(const Buffer& input) {
  std::uint32_t length = 0;
  std::memcpy(&length, &input.view()[1], sizeof length);
  return big_endian(length);
}

}  // namespace

void write_message(detail::Outgoing message, bool is_compressed, Buffer& out) {
  if (message.size > largest_message) {
    throw Error(Code::internal, "a message is larger than protobuf's limit of 2 GiB");
  }
  if (!is_compressed) {
    message.write(message.message, write_prefix(out, false, message.size));
    return;
  }
  std::string plain(message.size, '\0');
  message.write(message.message, plain.data());
  std::string packed;
  net::Deflater::gzip()->deflate(plain, packed, true);
  packed.copy(write_prefix(out, true, packed.size()), packed.size());
}

bool MessageReader::has_message(Buffer& input, bool has_ended) {
  if (input.size() >= prefix_size) {
    const std::size_t size = size_in_prefix(input);
    if (static_cast<unsigned char>(input.view().front()) > 1) {
      throw Failure(StatusCode::internal, "a message does not start with gRPC's prefix");
    }
    if (size > std::min<std::uint64_t>(max_size_, largest_message)) {
      throw Failure(StatusCode::resource_exhausted,
                    fmt::format("a message has {} bytes, and the limit is {}", size, max_size_));
    }
    if (input.size() >= prefix_size + size) {
      return input.view().front() == 0 || inflate_more(input.view().substr(prefix_size, size));
    }
    // Room for all of it, so that it is not moved as it grows, but not on the prefix's word alone.
    if (input.size() >= size / 512) {
      input.prepare(prefix_size + size - input.size());
    }
  }
  if (has_ended && !input.empty()) {
    throw Failure(StatusCode::internal, "the stream ends inside a message");
  }
  return false;
}

bool MessageReader::has_only_message(Buffer& input, bool has_ended) {
  const bool has_one = has_message(input, has_ended) || is_inflating();
  if (has_one ? input.size() > prefix_size + size_in_prefix(input) : has_ended) {
    throw Failure(StatusCode::internal,
                  fmt::format("one message was expected, but {} came", has_one ? "more" : "none"));
  }
  return has_ended && !is_inflating();
}

void MessageReader::take(Buffer& input, detail::Incoming message) {
  const std::string_view bytes = input.view().substr(prefix_size, size_in_prefix(input));
  was_compressed_ = input.view().front() == 1;
  const std::optional<std::string> plain = std::exchange(plain_, std::nullopt);
  if (!message.parse(message.message, plain ? *plain : bytes)) {
    throw Failure(StatusCode::internal,
                  "a message is not of the method's type, or has a string that is not UTF-8");
  }
  input.consume(prefix_size + bytes.size());
}

bool MessageReader::inflate_more(std::string_view packed) {
  if (encoding_.empty() || encoding_ == "identity") {
    throw Failure(StatusCode::internal, "a message is compressed, with no grpc-encoding");
  }
  if (encoding_ != "gzip") {
    throw Failure(StatusCode::unimplemented,
                  fmt::format("the encoding {} is unknown; use gzip", reflect::quote(encoding_)));
  }
  if (!plain_) {
    plain_.emplace();
    inflater_ = net::Inflater::gzip();
    packed_used_ = 0;
  }
  const std::size_t enough_for_now = plain_->size() + inflated_in_one_turn;
  while (inflater_ && plain_->size() < enough_for_now) {
    const std::size_t before = plain_->size();
    std::string_view rest = packed.substr(packed_used_);
    if (!inflater_->inflate(rest, *plain_, inflated_piece) ||
        (plain_->size() == before && !inflater_->is_at_boundary())) {
      throw Failure(StatusCode::internal, "a compressed message is damaged");
    }
    if (plain_->size() > std::min<std::uint64_t>(max_size_, largest_message)) {
      throw Failure(StatusCode::resource_exhausted,
                    fmt::format("a message inflates beyond the limit of {} bytes", max_size_));
    }
    packed_used_ = packed.size() - rest.size();
    if (plain_->size() == before) {
      inflater_.reset();
    }
  }
  return !inflater_;
}

}  // namespace gyre::grpc
