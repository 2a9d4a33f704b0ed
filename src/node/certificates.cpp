#include "node/certificates.hpp"

#include <gyre/core/error.hpp>
#include <gyre/observe/log.hpp>
#include <gyre/reflect/json.hpp>

#include "node/memory_file.hpp"

namespace gyre::node {
namespace {

void check(const Listener& listener, const net::TlsCredentials& credentials) {
  const net::TlsServer trial(*listener.tls, credentials, {});
}

}  // namespace

TlsBundle TlsBundle::read(const std::vector<Listener>& listeners) {
  TlsBundle bundle;
  for (const Listener& listener : listeners) {
    if (listener.tls) {
      check(listener, bundle.credentials[listener.name] = net::TlsCredentials::read(*listener.tls));
      bundle.ticket_secret = net::TlsServer::make_ticket_secret();
    }
  }
  return bundle;
}

Certificates::Certificates(const std::vector<Listener>& listeners, TlsBundle bundle)
    : listeners_(listeners),
      bundle_(std::move(bundle)),
      file_(write_memory_file(to_json(bundle_))) {}

bool Certificates::refresh() {
  bool has_changed = false;
  for (const Listener& listener : listeners_) {
    if (!listener.tls) {
      continue;
    }
    try {
      const auto credentials = net::TlsCredentials::read(*listener.tls);
      if (credentials != bundle_.credentials.at(listener.name)) {
        check(listener, credentials);
        TlsBundle next = bundle_;
        next.credentials[listener.name] = credentials;
        file_ = write_memory_file(to_json(next));
        bundle_ = std::move(next);
        has_changed = true;
        log::info("certificate reloaded", {{"cert", listener.tls->cert.text}});
      }
      troubles_.erase(listener.name);
    } catch (const Error& error) {
      // Not at first sight, which may fall between the writing of a certificate and of its key.
      Trouble& trouble = troubles_[listener.name];
      trouble = {error.message(), trouble.message == error.message() ? trouble.sightings + 1 : 1};
      if (trouble.sightings == 2) {
        log::error("keeping the old certificate", {{"error", error.message()}});
      }
    }
  }
  return has_changed;
}

}  // namespace gyre::node
