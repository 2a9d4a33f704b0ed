#include "node/link_security.hpp"

#include <gyre/core/error.hpp>
#include <gyre/observe/log.hpp>

#include "net/tls_filter.hpp"

namespace gyre::node {

LinkSecurity::LinkSecurity(const ClusterSettings& settings)
    : name_(settings.name), files_(settings.tls) {
  if (files_) {
    read_files();
  }
}

void LinkSecurity::read_files() {
  const net::TlsServerOptions options{
      .cert = files_->cert, .key = files_->key, .client_ca = files_->ca};
  const auto credentials = net::TlsCredentials::read(options);
  if (!ends_ || credentials != ends_->credentials) {
    ends_ = Ends{
        credentials,
        {options, credentials, net::TlsServer::make_ticket_secret()},
        net::TlsClient({.ca = files_->ca, .identity = net::KeyPair{files_->cert, files_->key}})};
  }
}

const LinkSecurity::Ends& LinkSecurity::ends() {
  if (Clock::now() >= next_look_) {
    next_look_ = Clock::now() + std::chrono::seconds(1);
    try {
      read_files();
    } catch (const Error& error) {
      if (std::exchange(trouble_, error.message()) != error.message()) {
        log::error("keeping the cluster's old certificate", {{"error", error.message()}});
      }
    }
  }
  return *ends_;
}

void LinkSecurity::guard_outbound(Stream& link) {
  if (files_) {
    link.push_filter(ends().client.filter(name_));
  }
}

void LinkSecurity::guard_inbound(Stream& link) {
  if (files_) {
    link.push_filter(ends().server.filter());
  }
}

bool LinkSecurity::admits(const Stream& link) const {
  return !files_ || link.filters()->find<net::TlsFilter>()->is_peer_named(name_);
}

}  // namespace gyre::node
