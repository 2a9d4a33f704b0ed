// Modules with their own protobuf messages, in real processes.

#include <fmt/core.h>

#include "support/frame_client.hpp"
#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

class Grpc : public NodeTest {
 protected:
  static std::string modules(int edition) {
    return fmt::format("modules=['{}', '{}']", built(fmt::format("tests/ledger{}.so", edition)),
                       built("tests/ledger3.so"));
  }

  std::uint32_t begin_call(FrameClient& client, const std::string& path) {
    last_stream += 2;
    client.send_head(last_stream, h2::head("POST", path, {{"content-type", "application/grpc"}}),
                     false);
    return last_stream;
  }

  Reply call(FrameClient& client, const std::string& path, const std::string& message = "") {
    const std::uint32_t stream = begin_call(client, path);
    client.send_body(stream, framed(message));
    return client.read_reply(stream);
  }

  static std::string framed(const std::string& message) {
    return '\0' + h2::word(static_cast<std::uint32_t>(message.size())) + message;
  }

  std::uint32_t last_stream = 1;
};

TEST_F(Grpc, SwapsASchemaUnderOneConnectionBesideAModuleWithTheSameMessages) {
  start({modules(1)});
  FrameClient client(connect());
  const std::uint32_t following = begin_call(client, "/books.Ledger/Follow");
  client.settle();
  for (const int edition : {2, 1, 2, 1, 2}) {
    succeed("reload", {modules(edition)});
    const std::string entry = call(client, "/books.Ledger/Read").body;
    EXPECT_THAT(entry, HasSubstr(fmt::format("edition {}", edition)));
    EXPECT_THAT(entry, HasSubstr("type.googleapis.com/google.protobuf.Empty"));
    EXPECT_EQ(entry.contains("a new field"), edition == 2);
    EXPECT_THAT(call(client, "/books.Archive/Read").body, HasSubstr("edition 3"));
  }
  client.send_body(following, framed(""));
  EXPECT_THAT(client.read_reply(following).body, HasSubstr("edition 1"));
  wait_until([&] {
    return std::ranges::all_of(status().workers,
                               [](const auto& worker) { return worker.loaded_versions == 1; });
  });
  EXPECT_THAT(master->output(), Not(HasSubstr("stays in memory")));

  // Which file has the extension 50001 of FieldOptions?
  client.send({h2::window_update, 0, 0, h2::word(100'000)});
  const Reply reflected =
      call(client, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
           "\x2a\x22\x0a\x1cgoogle.protobuf.FieldOptions\x10\xd1\x86\x03");
  EXPECT_THAT(reflected.body, HasSubstr("marks.proto"));
}

TEST_F(Grpc, CancelsAStreamOnOldCodeAtTheDrainDeadlineAndSaysGoawayOnAStop) {
  start({modules(1), "drain_timeout=200ms"});
  FrameClient client(connect());
  const std::uint32_t following = begin_call(client, "/books.Ledger/Follow");
  client.settle();
  succeed("reload", {modules(2)});
  EXPECT_EQ(client.read_reply(following).header("grpc-status"), "1");
  master->signal(SIGTERM);
  EXPECT_EQ(client.read(h2::goaway).word_at(4), h2::no_error);
  EXPECT_EQ(master->wait(), 0);
}

TEST_F(Grpc, TheStockExampleCountsDeliveries) {
  start({"modules=" + built("examples/stock/stock.so")});
  FrameClient client(connect());
  const std::string tea = "\x0a\x03tea";
  EXPECT_EQ(call(client, "/shop.Stock/Count", tea).header("grpc-status"), "5");
  EXPECT_EQ(call(client, "/shop.Stock/Deliver", tea + "\x10\x07").body, framed("\x08\x01"));
  EXPECT_EQ(call(client, "/shop.Stock/Count", tea).body.substr(5, 2), "\x08\x07");
}

}  // namespace
}  // namespace gyre::testing
