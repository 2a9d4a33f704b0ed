// The listeners' TLS files. Only the master reads them, and workers get only what it has checked,
// so a worker that starts while the files are bad serves the last good ones too.
#pragma once

#include <map>

#include <gyre/core/descriptor.hpp>

#include "node/listeners.hpp"

namespace gyre::node {

struct TlsBundle {
  /// Throws one line, at a file that is missing or bad.
  static TlsBundle read(const std::vector<Listener>& listeners);

  std::string ticket_secret;
  /// By listener.
  std::map<std::string, net::TlsCredentials> credentials;
};

class Certificates {
 public:
  Certificates(const std::vector<Listener>& listeners, TlsBundle bundle);

  /// Looks at the files again, and takes the changes that are good. True if there were any.
  bool refresh();

  const TlsBundle& bundle() const { return bundle_; }
  /// The bundle as JSON.
  const Descriptor& file() const { return file_; }

 private:
  struct Trouble {
    std::string message;
    unsigned sightings = 0;
  };

  const std::vector<Listener>& listeners_;
  TlsBundle bundle_;
  Descriptor file_;
  std::map<std::string, Trouble> troubles_;
};

}  // namespace gyre::node
