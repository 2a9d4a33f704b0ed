#include "support/authority.hpp"

#include <stdexcept>

#include "support/process.hpp"

namespace gyre::testing {
namespace {

void make_certificate(const std::string& common_name, const std::string& cert,
                      const std::string& key, const std::vector<std::string>& more = {}) {
  std::vector<std::string> command{"openssl",
                                   "req",
                                   "-x509",
                                   "-newkey",
                                   "ec",
                                   "-pkeyopt",
                                   "ec_paramgen_curve:P-256",
                                   "-noenc",
                                   "-days",
                                   "2",
                                   "-subj",
                                   common_name.empty() ? "/O=Nameless" : "/CN=" + common_name,
                                   "-out",
                                   cert,
                                   "-keyout",
                                   key};
  command.insert(command.end(), more.begin(), more.end());
  Process openssl(command);
  if (openssl.wait() != 0) {
    throw std::runtime_error("openssl failed: " + openssl.output());
  }
}

}  // namespace

Authority::Authority() {
  make_certificate("Test authority", certificate().text, folder_.path("ca.key"));
}

net::KeyPair Authority::issue(const std::string& common_name, const std::string& names) const {
  net::KeyPair pair{{folder_.path(common_name + ".pem")}, {folder_.path(common_name + ".key")}};
  make_certificate(common_name, pair.cert.text, pair.key.text,
                   {"-CA", certificate().text, "-CAkey", folder_.path("ca.key"), "-addext",
                    "subjectAltName=" + names, "-addext", "basicConstraints=CA:FALSE"});
  return pair;
}

}  // namespace gyre::testing
