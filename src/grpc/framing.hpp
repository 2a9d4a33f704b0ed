// gRPC's messages in a stream of bytes: a flag for compression, a length, and the message.
#pragma once

#include <optional>

#include <gyre/core/buffer.hpp>
#include <gyre/grpc/method.hpp>

#include "net/inflater.hpp"

namespace gyre::grpc {

/// Throws if the message is larger than protobuf can read.
void write_message(detail::Outgoing message, bool is_compressed, Buffer& out);

/// Whatever is wrong with the input is thrown as a Failure.
class MessageReader {
 public:
  /// `encoding` is the value of grpc-encoding, and outlives the reader.
  MessageReader(std::uint64_t max_size, std::string_view encoding)
      : max_size_(max_size), encoding_(encoding) {}

  /// Whether a whole message is at the front. If not, and there is no more input, there is none,
  /// unless it `is_inflating`.
  bool has_message(Buffer& input, bool has_ended);
  /// For a side that sends one message: whether the input has ended with just that.
  bool has_only_message(Buffer& input, bool has_ended);
  /// After either has said so.
  void take(Buffer& input, detail::Incoming message);
  bool was_compressed() const { return was_compressed_; }
  /// A long message is inflated a piece at a time. Ask again after a turn of the loop.
  bool is_inflating() const { return inflater_ != nullptr; }

 private:
  bool inflate_more(std::string_view packed);

  std::uint64_t max_size_;
  std::string_view encoding_;
  bool was_compressed_ = false;
  std::unique_ptr<net::Inflater> inflater_;
  std::size_t packed_used_ = 0;
  std::optional<std::string> plain_;
};

}  // namespace gyre::grpc
