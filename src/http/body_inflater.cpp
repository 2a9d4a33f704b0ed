#include "http/body_inflater.hpp"

#include <fmt/core.h>

#include <gyre/core/error.hpp>

#include "http/syntax.hpp"

namespace gyre::http {
namespace {

constexpr std::size_t piece_size = std::size_t{64} * 1024;

}  // namespace

BodyInflater::BodyInflater(std::string_view coding, std::uint64_t max_size) : max_size_(max_size) {
  if (equals_ignoring_case(coding, "gzip") || equals_ignoring_case(coding, "x-gzip")) {
    inflater_ = net::Inflater::gzip();
  } else if (equals_ignoring_case(coding, "zstd")) {
    inflater_ = net::Inflater::zstd();
  } else {
    throw Error(Code::unsupported_format,
                "send the body with a Content-Encoding of gzip or zstd, or with none");
  }
}

bool BodyInflater::append_piece() {
  const std::size_t before = plain_.size();
  if (!inflater_->inflate(packed_, plain_, piece_size)) {
    throw Error(Code::invalid_argument, "the compressed body is damaged");
  }
  size_ += plain_.size() - before;
  if (size_ > max_size_) {
    throw Error(Code::too_large, fmt::format("the body inflates to more than {} bytes", max_size_));
  }
  return plain_.size() > before;
}

std::string_view BodyInflater::take() {
  plain_.clear();
  append_piece();
  return plain_;
}

void BodyInflater::finish() const {
  if (!inflater_->is_at_boundary()) {
    throw Error(Code::invalid_argument, "the compressed body is cut short");
  }
}

std::string_view BodyInflater::inflate_whole(std::string_view packed) {
  if (size_ == 0) {
    give(packed);
    while (append_piece()) {
    }
    finish();
  }
  return plain_;
}

}  // namespace gyre::http
