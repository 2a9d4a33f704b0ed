// The PROXY protocol, versions 1 and 2, by which a load balancer names the real client before the
// first of that client's bytes. Use it only for a peer that is trusted: it is believed.
#pragma once

#include <optional>

#include <gyre/core/filter.hpp>
#include <gyre/net/address.hpp>

namespace gyre::net {

class ProxyHeader final : public Filter {
 public:
  /// Nothing for the balancer's own connections, such as its health checks.
  const std::optional<Address>& source() const { return source_; }

  void decode(std::string_view& input, Buffer& plain, Buffer& wire) override;
  void encode(Buffer& plain, Buffer& wire) override;
  bool is_established() const override { return is_established_; }

 private:
  /// Each returns the header's size, or 0 if it has not all come.
  std::size_t read_text(std::string_view input);
  std::size_t read_binary(std::string_view input);

  bool is_established_ = false;
  std::optional<Address> source_;
};

}  // namespace gyre::net
