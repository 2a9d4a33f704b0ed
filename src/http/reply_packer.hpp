// Compresses one reply, in the coding that its client prefers.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <gyre/core/step.hpp>

#include "http/response_encoder.hpp"
#include "net/deflater.hpp"

namespace gyre::http {

class ReplyPacker {
 public:
  /// About a millisecond of gzip.
  static constexpr std::size_t most_on_loop = std::size_t{64} * 1024;

  /// Nothing unless the value of Accept-Encoding allows gzip or zstd.
  static std::optional<ReplyPacker> negotiate(std::string_view accepted, std::size_t min_size);

  bool suits(const ReplyHead& head, std::uint64_t body_size) const;
  /// Makes the headers those of the compressed body.
  void label(std::vector<Header>& headers) const;

  std::string pack_whole(std::string_view body) const;
  /// The same, for a long body. With the pool full it works on the loop, in slices.
  Step<std::string> pack_off_loop(std::string body);

  // For a stream. Each view is valid until the next call.
  std::string_view pack_piece(std::string_view piece);
  std::string_view finish();

 private:
  ReplyPacker(bool is_zstd, std::size_t min_size) : is_zstd_(is_zstd), min_size_(min_size) {}

  std::string_view pack(std::string_view piece, bool is_last);

  bool is_zstd_;
  std::size_t min_size_;
  std::unique_ptr<net::Deflater> deflater_;
  std::string packed_;
};

}  // namespace gyre::http
