// Mutual TLS for the links between nodes. Both ends need a certificate from the cluster's authority
// that bears the cluster's name.
#pragma once

#include <gyre/core/stream.hpp>

#include "node/cluster_settings.hpp"

namespace gyre::node {

class LinkSecurity {
 public:
  /// Without `tls` in the settings, links are plain. Throws if a file is at fault.
  explicit LinkSecurity(const ClusterSettings& settings);

  /// Both take up files that have changed, unless those are bad.
  void guard_outbound(Stream& link);
  void guard_inbound(Stream& link);

  /// For an inbound link, once it has input.
  bool admits(const Stream& link) const;

 private:
  struct Ends {
    net::TlsCredentials credentials;
    net::TlsServer server;
    net::TlsClient client;
  };

  void read_files();
  const Ends& ends();

  std::string name_;
  std::optional<LinkTlsSettings> files_;
  std::optional<Ends> ends_;
  TimePoint next_look_;
  std::string trouble_;
};

}  // namespace gyre::node
