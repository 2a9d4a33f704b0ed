// What the tests share that run modules/watched.cpp.
#pragma once

#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include <gyre/reflect/json.hpp>

#include "support/node_test.hpp"

namespace gyre::testing {

inline const std::string watched_source = GYRE_SOURCE_FOLDER "/tests/system/modules/watched.cpp";

/// "FILE:LINE", for the first line that holds the text.
inline std::string line_with(std::string_view text, const std::string& path = watched_source) {
  std::ifstream source(path);
  int number = 1;
  for (std::string line; std::getline(source, line) && !line.contains(text);) {
    ++number;
  }
  return fmt::format("{}:{}", path, number);
}

inline std::vector<std::string> watched(std::vector<std::string> more = {}) {
  more.insert(more.begin(), {"modules=" + built("tests/watched.so"), "chain.rank.stages=['score']",
                             "chain.rank.budget=10s", "grpc_client.echo.url=http://127.0.0.1:1"});
  return more;
}

class WatchedTest : public NodeTest {
 protected:
  /// Waits for the first line of the log that holds all of these.
  template <class Entry>
  Entry logged(std::initializer_list<std::string_view> texts) const {
    std::string line;
    wait_until([&] {
      for (std::istringstream log(master->output()); std::getline(log, line) && !log.eof();) {
        if (std::ranges::all_of(texts,
                                [&](std::string_view text) { return line.contains(text); })) {
          return true;
        }
      }
      return false;
    });
    return from_json<Entry>(line);
  }

  net::Address admin_address() const {
    return net::Address::parse(status().listeners.back().address);
  }
  Reply ask_admin(std::string_view target, std::string_view header_lines = {}) const {
    Client client(admin_address());
    client.send(fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\n{}\r\n", target, header_lines));
    return client.read_reply();
  }
};

}  // namespace gyre::testing
