// One TLS connection. OpenSSL reads and writes the caller's own buffers, through a BIO that always
// has room, so none of its rules for retrying a write ever apply.
#pragma once

#include <gyre/core/filter.hpp>
#include <gyre/net/tls_info.hpp>

#include "net/openssl.hpp"

namespace gyre::net {

class TlsFilter final : public Filter {
 public:
  /// `keep_alive` is whatever the connection's callbacks use.
  TlsFilter(openssl::Owned<SSL> connection, std::shared_ptr<const void> keep_alive);
  ~TlsFilter() override;

  TlsInfo info() const;
  /// Whether the peer has shown a good certificate that bears this DNS name.
  bool is_peer_named(const std::string& name) const;

  void decode(std::string_view& input, Buffer& plain, Buffer& wire) override;
  void encode(Buffer& plain, Buffer& wire) override;
  void end_output(Buffer& wire) override;
  bool is_established() const override { return is_established_; }
  Ending ending() const override { return ending_; }

 private:
  static const BIO_METHOD* bio_method();

  void aim(std::string_view input, Buffer& wire);
  void shake_hands();
  /// Returns if the call only needs more input, or has met the peer's close_notify.
  void check(int result);

  std::shared_ptr<const void> keep_alive_;
  openssl::Owned<SSL> connection_;
  std::string_view input_;
  Buffer* wire_ = nullptr;
  bool is_established_ = false;
  bool has_failed_ = false;
  Ending ending_ = Ending::awaited;
};

}  // namespace gyre::net
