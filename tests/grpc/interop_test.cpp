// gRPC's interoperability tests, between Gyre, grpc++ and grpc-js, with and without TLS.

#include "grpc/grpc_test.hpp"
#include "grpc/testing/test.gyre.hpp"
#include "rpc.hpp"
#include "support/authority.hpp"
#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

using namespace ::grpc::testing;

constexpr std::size_t request_sizes[] = {27182, 8, 1828, 45904};
constexpr int reply_sizes[] = {31415, 9, 2653, 58979};

constexpr const char* node_client = R"(
  const [modules, protos, address, authority] = process.argv.slice(1);
  const assert = require("node:assert");
  const {once} = require("node:events");
  const grpc = require(`${modules}/@grpc/grpc-js`);
  const loaded = require(`${modules}/@grpc/proto-loader`).loadSync(
    "grpc/testing/test.proto", {includeDirs: [protos]});
  const client = new (grpc.loadPackageDefinition(loaded).grpc.testing.TestService)(address,
    authority ? grpc.credentials.createSsl(require("node:fs").readFileSync(authority))
              : grpc.credentials.createInsecure(),
    {"grpc.default_compression_algorithm": 2, "grpc.enable_http_proxy": 0,
     "grpc.ssl_target_name_override": "localhost"});
  const ask = (start) => new Promise((done) => start((error, reply) => done(error ?? reply)));
  const zeros = (size) => ({payload: {body: Buffer.alloc(size)}});
  (async () => {
    const large = await ask((done) => client.unaryCall({...zeros(271828), responseSize: 314159,
      expectCompressed: {value: true}, responseCompressed: {value: true}}, done));
    assert.equal(large.payload.body.length, 314159);
    const failed = await ask((done) =>
      client.unaryCall({responseStatus: {code: 9, message: "☺ 100%"}}, done));
    assert.deepEqual([failed.code, failed.details], [9, "☺ 100%"]);
    const total = await ask((done) => {
      const call = client.streamingInputCall(done);
      [27182, 8, 1828, 45904].forEach((size) => call.write(zeros(size)));
      call.end();
    });
    assert.equal(total.aggregatedPayloadSize, 74922);
    const replies =
      await client.streamingOutputCall({responseParameters: [{size: 31415}, {size: 9}]}).toArray();
    assert.deepEqual(replies.map((reply) => reply.payload.body.length), [31415, 9]);
    const metadata = new grpc.Metadata();
    metadata.set("x-grpc-test-echo-trailing-bin", Buffer.from([171, 171]));
    const game = client.fullDuplexCall(metadata);
    for (const size of [31415, 9]) {
      game.write({responseParameters: [{size}]});
      assert.equal((await once(game, "data"))[0].payload.body.length, size);
    }
    const [status] = await once(game.end(), "status");
    assert.deepEqual(status.metadata.get("x-grpc-test-echo-trailing-bin"), [Buffer.from([171, 171])]);
    client.close();
    console.log("all passed");
  })();
)";

template <class Message>
Message with_zeros(std::size_t size) {
  Message message;
  message.mutable_payload()->mutable_body()->resize(size);
  return message;
}

StreamingOutputCallRequest round_of(int round) {
  auto request = with_zeros<StreamingOutputCallRequest>(request_sizes[round]);
  request.add_response_parameters()->set_size(reply_sizes[round]);
  return request;
}

class Interop : public GrpcTest, public ::testing::WithParamInterface<bool> {
 protected:
  static bool has_tls() { return GetParam(); }

  std::string start_gyre() {
    start(add_rpcs, has_tls() ? fmt::format("listen = '0'\ntls.cert = '{}'\ntls.key = '{}'",
                                            pair.cert.text, pair.key.text)
                              : "");
    return address().to_string();
  }

  std::string start_grpcpp() {
    std::vector<std::string> command{built("tests/grpc_peer"), "serve", "127.0.0.1:0"};
    if (has_tls()) {
      command.insert(command.end(), {pair.cert.text, pair.key.text});
    }
    peer.emplace(command);
    wait_until([&] { return peer->output().contains('\n'); });
    return fmt::format("127.0.0.1:{}", std::stoi(peer->output()));
  }

  std::string output_of_client(std::vector<std::string> command) {
    command.push_back(start_gyre());
    if (has_tls()) {
      command.push_back(authority.certificate().text);
    }
    Process process(command);
    turn_until([&] { return process.has_ended(); });
    return process.output();
  }

  void call(const std::string& address) {
    grpc::ClientOptions options{.url = (has_tls() ? "https://" : "http://") + address};
    options.tls.ca = has_tls() ? std::optional(authority.certificate()) : std::nullopt;
    const TestService::Client stub(options);
    call_unary(stub);
    call_one_way(stub);
    call_two_way(stub);
    // rpc_soak and channel_soak.
    for (int count = 0; count < 10; ++count) {
      run(stub.UnaryCall(with_zeros<SimpleRequest>(271828)));
      run(TestService::Client(options).UnaryCall(with_zeros<SimpleRequest>(271828)));
    }
  }

  void call_unary(const TestService::Client& stub) {
    EXPECT_EQ(run(stub.EmptyCall({})).ByteSizeLong(), 0);
    EXPECT_EQ(status_of(stub.UnimplementedCall({})).code, StatusCode::unimplemented);
    EXPECT_EQ(status_of(UnimplementedService::Client(stub).UnimplementedCall({})).code,
              StatusCode::unimplemented);
    auto request = with_zeros<SimpleRequest>(271828);
    request.set_response_size(314159);
    grpc::Received received;
    for (const bool compresses : {false, true}) {
      request.mutable_expect_compressed()->set_value(compresses);
      request.mutable_response_compressed()->set_value(compresses);
      const SimpleResponse reply = run(stub.UnaryCall(
          request, {.metadata = echoed, .compression = compresses, .received = &received}));
      EXPECT_TRUE(reply.payload().body() == std::string(314159, '\0'));
      EXPECT_EQ(received.was_compressed, compresses);
      expect_echoes(received);
    }
    const std::string message = "\t\ntest with whitespace\r\nand Unicode BMP ☺ and non-BMP 😈\t\n";
    request.mutable_response_status()->set_code(2);
    request.mutable_response_status()->set_message(message);
    const grpc::Status status = status_of(stub.UnaryCall(request, {.compression = true}));
    EXPECT_EQ(status.code, StatusCode::unknown);
    EXPECT_EQ(status.message, message);
  }

  void call_one_way(const TestService::Client& stub) {
    auto upload = run(stub.StreamingInputCall({.compression = true}));
    StreamingOutputCallRequest wanted;
    for (int round = 0; round < 4; ++round) {
      auto request = with_zeros<StreamingInputCallRequest>(request_sizes[round]);
      request.mutable_expect_compressed()->set_value(round == 0);
      upload.compress(round == 0);
      EXPECT_TRUE(run(upload.write(request)));
      wanted.MergeFrom(round_of(round));
    }
    EXPECT_EQ(run(upload.finish()).aggregated_payload_size(), 74922);

    wanted.mutable_response_parameters(3)->mutable_compressed()->set_value(true);
    auto download = run(stub.StreamingOutputCall(wanted));
    for (int round = 0; round < 4; ++round) {
      EXPECT_EQ(run(download.read())->payload().body().size(), reply_sizes[round]);
      EXPECT_EQ(download.received().was_compressed, round == 3);
    }
    EXPECT_FALSE(run(download.read()));

    auto cancelled = run(stub.StreamingInputCall());
    cancelled.cancel();
    EXPECT_EQ(status_of(cancelled.finish()).code, StatusCode::cancelled);
  }

  void call_two_way(const TestService::Client& stub) {
    for (const int rounds : {4, 0}) {
      auto game = run(stub.FullDuplexCall({.metadata = echoed}));
      for (int round = 0; round < rounds; ++round) {
        run(game.write(round_of(round)));
        EXPECT_EQ(run(game.read())->payload().body().size(), reply_sizes[round]);
      }
      game.end();
      EXPECT_FALSE(run(game.read()));
      if (rounds > 0) {
        expect_echoes(game.received());
      }
    }
    auto cancelled = run(stub.FullDuplexCall());
    run(cancelled.write(round_of(0)));
    run(cancelled.read());
    cancelled.cancel();
    EXPECT_EQ(status_of(cancelled.read()).code, StatusCode::cancelled);

    EXPECT_EQ(status_from([&] { run(run(stub.FullDuplexCall({.timeout = 1ms})).read()); }).code,
              StatusCode::deadline_exceeded);

    auto failing = run(stub.FullDuplexCall());
    StreamingOutputCallRequest request;
    request.mutable_response_status()->set_code(2);
    request.mutable_response_status()->set_message("test status message");
    run(failing.write(request));
    EXPECT_EQ(status_of(failing.read()).message, "test status message");
  }

  void expect_echoes(const grpc::Received& received) const {
    EXPECT_EQ(received.metadata.find(echoed[0].name), echoed[0].value);
    EXPECT_EQ(received.trailers.find(echoed[1].name), echoed[1].value);
  }

  const grpc::Metadata echoed{{"x-grpc-test-echo-initial", "test_initial_metadata_value"},
                              {"x-grpc-test-echo-trailing-bin", "\xab\xab\xab"}};
  Authority authority;
  net::KeyPair pair = authority.issue("server");
  std::optional<Process> peer;
};

INSTANTIATE_TEST_SUITE_P(Tls, Interop, ::testing::Bool());

TEST_P(Interop, GyreCallsGyre) {
  call(start_gyre());
}

TEST_P(Interop, GyreCallsGrpcpp) {
  call(start_grpcpp());
}

TEST_P(Interop, GrpcppCallsGyre) {
  const std::string output = output_of_client({built("tests/grpc_peer"), "call"});
  EXPECT_THAT(output, Not(HasSubstr("FAILED")));
  EXPECT_THAT(output, HasSubstr("unimplemented_service passed"));
}

TEST_P(Interop, GrpcJsCallsGyre) {
  EXPECT_THAT(output_of_client({"/usr/bin/env", "node", "-e", node_client,
                                built("../peers/grpc-js/node_modules"), GYRE_GRPC_PROTOS}),
              HasSubstr("all passed"));
}

}  // namespace
}  // namespace gyre::testing
