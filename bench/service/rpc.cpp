#include "rpc.hpp"

#include "echo.gyre.hpp"
#include "grpc/testing/test.gyre.hpp"

namespace {

namespace rpc = gyre::grpc;
using namespace grpc::testing;

gyre::Step<> chat(rpc::Reader<bench::Text> in, rpc::Writer<bench::Text> out) {
  while (const auto text = co_await in.read()) {
    co_await out.write(*text);
  }
}

void echo_metadata(rpc::Call call) {
  for (const auto& [name, value] : call.metadata()) {
    if (name == "x-grpc-test-echo-initial") {
      call.add_metadata(name, value);
    } else if (name == "x-grpc-test-echo-trailing-bin") {
      call.add_trailer(name, value);
    }
  }
}

void echo_status(const EchoStatus& status) {
  if (status.code() != 0) {
    throw rpc::Failure(static_cast<rpc::StatusCode>(status.code()), status.message());
  }
}

void check_compression(const BoolValue& is_expected, rpc::Call call) {
  if (is_expected.value() && !call.was_compressed()) {
    throw gyre::Error(gyre::Code::invalid_argument, "the request should have been compressed");
  }
}

template <class Reply>
Reply with_zeros(int size) {
  if (size < 0 || size > 64 << 20) {
    throw gyre::Error(gyre::Code::invalid_argument, "a size has to be from 0 to 64 MiB");
  }
  Reply reply;
  reply.mutable_payload()->mutable_body()->resize(size);
  return reply;
}

SimpleResponse answer(const SimpleRequest& request, rpc::Call call) {
  echo_metadata(call);
  check_compression(request.expect_compressed(), call);
  echo_status(request.response_status());
  call.compress(request.response_compressed().value());
  return with_zeros<SimpleResponse>(request.response_size());
}

gyre::Step<> send_replies(const StreamingOutputCallRequest& request, rpc::Call call,
                          rpc::Writer<StreamingOutputCallResponse> out) {
  echo_status(request.response_status());
  for (const ResponseParameters& wanted : request.response_parameters()) {
    if (wanted.interval_us() > 0) {
      co_await gyre::sleep(
          std::chrono::ceil<gyre::Duration>(std::chrono::microseconds(wanted.interval_us())));
    }
    call.compress(wanted.compressed().value());
    co_await out.write(with_zeros<StreamingOutputCallResponse>(wanted.size()));
  }
}

gyre::Step<StreamingInputCallResponse> add_up(rpc::Reader<StreamingInputCallRequest> in,
                                              rpc::Call call) {
  std::size_t total = 0;
  while (const auto request = co_await in.read()) {
    check_compression(request->expect_compressed(), call);
    total += request->payload().body().size();
  }
  StreamingInputCallResponse reply;
  reply.set_aggregated_payload_size(static_cast<int>(total));
  co_return reply;
}

gyre::Step<> converse(rpc::Reader<StreamingOutputCallRequest> in,
                      rpc::Writer<StreamingOutputCallResponse> out, rpc::Call call) {
  echo_metadata(call);
  while (const auto request = co_await in.read()) {
    co_await send_replies(*request, call, out);
  }
}

}  // namespace

void add_rpcs(gyre::App& app) {
  app.rpc(bench::Echo::Say, [](bench::Text text) { return text; });
  app.rpc(bench::Echo::Chat, chat);

  app.rpc(TestService::EmptyCall, [] { return Empty(); });
  app.rpc(TestService::UnaryCall, answer);
  app.rpc(TestService::StreamingOutputCall, send_replies);
  app.rpc(TestService::StreamingInputCall, add_up);
  app.rpc(TestService::FullDuplexCall, converse);
  app.rpc_reflection();
}
