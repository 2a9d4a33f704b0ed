// Undoes a request's Content-Encoding. Its errors are the client's.
#pragma once

#include <cstdint>

#include "net/inflater.hpp"

namespace gyre::http {

class BodyInflater {
 public:
  /// Throws `unsupported_format` for any coding but gzip and zstd.
  BodyInflater(std::string_view coding, std::uint64_t max_size);

  /// Only once `take` has given nothing. The bytes have to last until it does so again.
  void give(std::string_view packed) { packed_ = packed; }
  /// The next piece, valid until the next call. Throws `too_large` once there are too many.
  std::string_view take();
  /// Throws if the input may not end here.
  void finish() const;

  /// All of a whole body, valid as long as this object.
  std::string_view inflate_whole(std::string_view packed);

 private:
  bool append_piece();

  std::unique_ptr<net::Inflater> inflater_;
  std::uint64_t max_size_;
  std::uint64_t size_ = 0;
  std::string_view packed_;
  std::string plain_;
};

}  // namespace gyre::http
