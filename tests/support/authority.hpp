// A certificate authority in a temporary folder, run by the openssl command.
#pragma once

#include <gyre/net/tls.hpp>

#include "support/temporary_folder.hpp"

namespace gyre::testing {

class Authority {
 public:
  Authority();

  Path certificate() const { return {folder_.path("ca.pem")}; }

  /// `names` is a subjectAltName, such as "DNS:localhost,IP:127.0.0.1". `common_name` may be empty.
  net::KeyPair issue(const std::string& common_name,
                     const std::string& names = "DNS:localhost,IP:127.0.0.1") const;

 private:
  TemporaryFolder folder_;
};

}  // namespace gyre::testing
