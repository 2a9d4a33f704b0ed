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
  explicit Certificates(const std::vector<Listener>& listeners);

  /// Looks at the files again, and takes the changes that are good.
  void refresh();

  /// The TlsBundle as JSON, and a number that rises when it changes.
  const Descriptor& file() const { return file_; }
  unsigned version() const { return version_; }

 private:
  struct Trouble {
    std::string message;
    unsigned sightings = 0;
  };

  const std::vector<Listener>& listeners_;
  TlsBundle bundle_;
  Descriptor file_;
  unsigned version_ = 0;
  std::map<std::string, Trouble> troubles_;
};

}  // namespace gyre::node
