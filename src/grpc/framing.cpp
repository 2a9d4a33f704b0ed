#include "grpc/framing.hpp"

#include <fmt/core.h>

#include <bit>
#include <climits>

#include <gyre/grpc/status.hpp>

#include "net/deflater.hpp"
#include "net/inflater.hpp"
#include "reflect/wording.hpp"

namespace gyre::grpc {
namespace {

constexpr std::size_t prefix_size = 5;
constexpr std::size_t largest_message = INT_MAX;
constexpr std::size_t inflated_piece = std::size_t{64} * 1024;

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

bool MessageReader::has_message(Buffer& input, bool has_ended) const {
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
      return true;
    }
    // Room for all of it, so that it is not moved as it grows.
    input.prepare(prefix_size + size - input.size());
  }
  if (has_ended && !input.empty()) {
    throw Failure(StatusCode::internal, "the stream ends inside a message");
  }
  return false;
}

bool MessageReader::has_only_message(Buffer& input, bool has_ended) const {
  const bool has_one = has_message(input, has_ended);
  if (has_one ? input.size() > prefix_size + size_in_prefix(input) : has_ended) {
    throw Failure(StatusCode::internal,
                  fmt::format("one message was expected, but {} came", has_one ? "more" : "none"));
  }
  return has_ended;
}

void MessageReader::take(Buffer& input, detail::Incoming message) {
  const std::string_view bytes = input.view().substr(prefix_size, size_in_prefix(input));
  was_compressed_ = input.view().front() == 1;
  if (!(was_compressed_ ? message.parse(message.message, inflate(bytes))
                        : message.parse(message.message, bytes))) {
    throw Failure(StatusCode::internal,
                  "a message is not of the method's type, or has a string that is not UTF-8");
  }
  input.consume(prefix_size + bytes.size());
}

std::string MessageReader::inflate(std::string_view packed) const {
  if (encoding_.empty() || encoding_ == "identity") {
    throw Failure(StatusCode::internal, "a message is compressed, with no grpc-encoding");
  }
  if (encoding_ != "gzip") {
    throw Failure(StatusCode::unimplemented,
                  fmt::format("the encoding {} is unknown; use gzip", reflect::quote(encoding_)));
  }
  const std::unique_ptr<net::Inflater> inflater = net::Inflater::gzip();
  std::string plain;
  for (std::size_t before = SIZE_MAX; plain.size() != before;) {
    before = plain.size();
    if (!inflater->inflate(packed, plain, inflated_piece) ||
        (plain.size() == before && !inflater->is_at_boundary())) {
      throw Failure(StatusCode::internal, "a compressed message is damaged");
    }
    if (plain.size() > std::min<std::uint64_t>(max_size_, largest_message)) {
      throw Failure(StatusCode::resource_exhausted,
                    fmt::format("a message inflates beyond the limit of {} bytes", max_size_));
    }
  }
  return plain;
}

}  // namespace gyre::grpc
