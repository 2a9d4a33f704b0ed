// The fixture for examples/collect.
#pragma once

#include <fmt/core.h>

#include <filesystem>

#include <gyre/reflect/json.hpp>

#include "support/node_test.hpp"

namespace gyre::testing {

struct Summary {
  struct Page {
    std::string page;
    int count;

    bool operator==(const Page&) const = default;
  };

  int events;
  int visitors;
  int visits;
  std::vector<Page> top_pages;
};

class CollectTest : public NodeTest {
 protected:
  CollectTest() {
    folder.write("gyre.toml", "listen = '0'\nworkers = 2\nio = '" + io_name() + "'\n" +
                                  read_file(built("examples/collect/gyre.toml")));
    for (const std::string name : {"collect.so", "public"}) {
      std::filesystem::create_symlink(built("examples/collect/" + name), folder.path(name));
    }
  }

  Reply send(std::string_view body, std::string_view header_lines = {}) const {
    return connect().ask("POST", "/events", body, header_lines);
  }

  static Reply query(const RealNode& node, std::string_view what,
                     std::string_view header_lines = {}) {
    Client client = node.connect();
    client.send(
        fmt::format("GET /api/{} HTTP/1.1\r\nHost: localhost\r\n{}\r\n", what, header_lines));
    return client.read_reply();
  }
  Reply query(std::string_view what, std::string_view header_lines = {}) const {
    return query(*this, what, header_lines);
  }
  Summary summary() const { return from_json<Summary>(query("summary").body); }

  /// `minute` counts from 2020-01-01.
  static std::string view(const std::string& id, const std::string& visitor,
                          const std::string& page, int minute = 0) {
    return fmt::format(R"({{"id":"{}","visitor":"{}","page":"{}","time":{}}})", id, visitor, page,
                       1'577'836'800'000 + (60'000LL * minute)) +
           "\n";
  }
};

}  // namespace gyre::testing
