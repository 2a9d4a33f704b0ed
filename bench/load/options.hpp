// The load generator's command line.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "wire/plaintext.hpp"

namespace bench {

struct Options {
  std::string server;
  std::string source;
  std::string heavy_path;
  std::string path{plaintext_path};
  std::string body{plaintext_body};
  std::string post;
  std::vector<std::string> headers;
  std::size_t connections = 256;
  std::size_t depth = 1;
  std::size_t keys = 0;
  std::size_t download = 0;
  std::vector<double> rates = {0};
  double seconds = 2;
  double warm_up = 0.3;
  bool reconnect = false;
  bool tls = false;
  bool idle = false;
  bool supervised = false;
};

/// Exits, after saying why, if the command line is wrong or asks for help.
Options parse_options(int argument_count, char** arguments);

}  // namespace bench
