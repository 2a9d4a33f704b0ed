#include <csignal>

#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

struct Pattern : Process {
  explicit Pattern(const std::string& style, const std::string& upstream = "")
      : Process({built("examples/patterns/patterns"), style, "0", upstream}) {
    wait_until([&] { return output().contains("\"}"); });
    const std::string log = output();
    const std::size_t start = log.find("127.0.0.1");
    address = net::Address::parse(log.substr(start, log.find('"', start) - start));
  }

  net::Address address;
};

TEST(Patterns, EachStyleLogsAndAnswersAlikeDirectlyAndThroughTheProxy) {
  for (const char* style : {"reactor", "proactor", "threads"}) {
    Pattern server(style);
    Pattern proxy("proxy", "localhost:" + std::to_string(server.address.port()));
    for (const Pattern* door : {&server, &proxy}) {
      Client client(door->address);
      client.send("first\r\nsecond");
      client.end_output();
      EXPECT_EQ(client.read_to_end(), "ok 1\nok 2\n") << style;
    }

    Client held(proxy.address);
    held.send("held\n");
    held.read_through("\n");
    server.signal(SIGTERM);
    EXPECT_EQ(server.wait(), 0) << server.output();
    EXPECT_THAT(server.output(), HasSubstr(R"("line":"second")"));
    Client stranded(proxy.address);
    stranded.read_to_end();
    EXPECT_TRUE(stranded.was_reset());
    proxy.signal(SIGINT);
    EXPECT_EQ(proxy.wait(), 0) << proxy.output();
  }
}

}  // namespace
}  // namespace gyre::testing
