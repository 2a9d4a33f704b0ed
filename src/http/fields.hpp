// The fields of an HTTP/2 head that is about to be sent. They are views, which nghttp2 copies.
#pragma once

#include <boost/container/small_vector.hpp>
#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <span>

#include <gyre/http/response.hpp>

#include "http/header_lines.hpp"

namespace gyre::http {

class Fields {
 public:
  /// For a name that is a literal in lower case.
  void add(std::string_view name, std::string_view value) {
    push(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME);
  }

  /// For a value that is a literal too.
  void add_constant(std::string_view name, std::string_view value) {
    push(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE);
  }

  /// For a user's header. One that is about an HTTP/1.1 connection is left out (RFC 9113 8.2.2).
  void add_given(std::string_view name, std::string_view value) {
    constexpr std::string_view unfit[] = {"host", "keep-alive", "proxy-connection", "te",
                                          "upgrade"};
    if (std::ranges::none_of(unfit, [&](auto each) { return equals_ignoring_case(name, each); })) {
      push(name, trim(value), NGHTTP2_NV_FLAG_NONE);
    }
  }

  void add_given(std::span<const Header> headers) {
    for (const auto& [name, value] : headers) {
      add_given(name, value);
    }
  }

  void add_given(std::string_view lines) {
    while (!lines.empty()) {
      const auto [name, value] = take_header(lines);
      add_given(name, value);
    }
  }

  const nghttp2_nv* data() const { return all_.data(); }
  std::size_t size() const { return all_.size(); }

 private:
  void push(std::string_view name, std::string_view value, std::uint8_t flags) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    all_.push_back({bytes(name), bytes(value), name.size(), value.size(), flags});
  }

  boost::container::small_vector<nghttp2_nv, 12> all_;
};

}  // namespace gyre::http
