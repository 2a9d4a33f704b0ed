// grpc++ as the other end of gRPC's interoperability tests, as their published descriptions have
// them.
//
//   grpc_peer serve ADDRESS [CERTIFICATE KEY]
//   grpc_peer call ADDRESS [AUTHORITY]

#include <grpcpp/grpcpp.h>

#include <fstream>
#include <iostream>
#include <sstream>

#include "grpc/testing/test.grpc.pb.h"

namespace {

using namespace grpc::testing;
using grpc::ClientContext;
using grpc::ServerContext;
using grpc::Status;
using Stub = TestService::Stub;

constexpr const char* initial = "x-grpc-test-echo-initial";
constexpr const char* trailing = "x-grpc-test-echo-trailing-bin";
constexpr int request_sizes[] = {27182, 8, 1828, 45904};
constexpr int reply_sizes[] = {31415, 9, 2653, 58979};

std::string read_file(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

template <class Message>
Message with_zeros(int size) {
  Message message;
  message.mutable_payload()->mutable_body()->resize(size);
  return message;
}

template <class Map>
std::string value_in(const Map& metadata, const char* name) {
  const auto found = metadata.find(name);
  return found != metadata.end() ? std::string(found->second.begin(), found->second.end()) : "";
}

class Service final : public TestService::Service {
  static void echo_metadata(ServerContext& context) {
    if (!value_in(context.client_metadata(), initial).empty()) {
      context.AddInitialMetadata(initial, value_in(context.client_metadata(), initial));
      context.AddTrailingMetadata(trailing, value_in(context.client_metadata(), trailing));
    }
  }

  static Status status_of(const EchoStatus& asked) {
    return {static_cast<grpc::StatusCode>(asked.code()), asked.message()};
  }

  template <class Writer>
  static void send_replies(const StreamingOutputCallRequest& request, Writer& out) {
    for (const ResponseParameters& wanted : request.response_parameters()) {
      out.Write(with_zeros<StreamingOutputCallResponse>(wanted.size()),
                wanted.compressed().value() ? grpc::WriteOptions()
                                            : grpc::WriteOptions().set_no_compression());
    }
  }

  Status EmptyCall(ServerContext* /*context*/, const Empty* /*request*/,
                   Empty* /*reply*/) override {
    return Status::OK;
  }

  Status UnaryCall(ServerContext* context, const SimpleRequest* request,
                   SimpleResponse* reply) override {
    echo_metadata(*context);
    if (request->response_compressed().value()) {
      context->set_compression_algorithm(GRPC_COMPRESS_GZIP);
    }
    *reply = with_zeros<SimpleResponse>(request->response_size());
    return status_of(request->response_status());
  }

  Status StreamingOutputCall(ServerContext* context, const StreamingOutputCallRequest* request,
                             grpc::ServerWriter<StreamingOutputCallResponse>* out) override {
    context->set_compression_algorithm(GRPC_COMPRESS_GZIP);
    send_replies(*request, *out);
    return Status::OK;
  }

  Status StreamingInputCall(ServerContext* /*context*/,
                            grpc::ServerReader<StreamingInputCallRequest>* in,
                            StreamingInputCallResponse* reply) override {
    for (StreamingInputCallRequest request; in->Read(&request);) {
      reply->set_aggregated_payload_size(reply->aggregated_payload_size() +
                                         static_cast<int>(request.payload().body().size()));
    }
    return Status::OK;
  }

  Status FullDuplexCall(ServerContext* context,
                        grpc::ServerReaderWriter<StreamingOutputCallResponse,
                                                 StreamingOutputCallRequest>* stream) override {
    echo_metadata(*context);
    for (StreamingOutputCallRequest request; stream->Read(&request);) {
      if (request.response_status().code() != 0) {
        return status_of(request.response_status());
      }
      send_replies(request, *stream);
    }
    return Status::OK;
  }
};

void serve(const std::vector<std::string>& words) {
  std::shared_ptr<grpc::ServerCredentials> credentials = grpc::InsecureServerCredentials();
  if (words.size() > 3) {
    grpc::SslServerCredentialsOptions options;
    options.pem_key_cert_pairs.push_back({read_file(words.at(4)), read_file(words.at(3))});
    credentials = grpc::SslServerCredentials(options);
  }
  Service service;
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort(words.at(2), credentials, &port)
                          .RegisterService(&service)
                          .BuildAndStart();
  std::cout << port << '\n' << std::flush;
  server->Wait();
}

void check(const char* name, bool holds) {
  std::cout << name << (holds ? " passed\n" : " FAILED\n");
}

void call_unary(Stub& stub) {
  const auto ask = [&](const SimpleRequest& request, bool compresses) {
    ClientContext context;
    context.set_compression_algorithm(compresses ? GRPC_COMPRESS_GZIP : GRPC_COMPRESS_NONE);
    SimpleResponse reply;
    const Status status = stub.UnaryCall(&context, request, &reply);
    return status.ok() && reply.payload().body() != std::string(314159, '\0') ? Status::CANCELLED
                                                                              : status;
  };
  ClientContext contexts[2];
  Empty empty;
  check("empty_unary", stub.EmptyCall(&contexts[0], empty, &empty).ok());
  check("unimplemented_method",
        stub.UnimplementedCall(&contexts[1], empty, &empty).error_code() == grpc::UNIMPLEMENTED);
  auto request = with_zeros<SimpleRequest>(271828);
  request.set_response_size(314159);
  check("large_unary", ask(request, false).ok());
  request.mutable_response_compressed()->set_value(true);
  check("server_compressed_unary", ask(request, false).ok());
  request.mutable_expect_compressed()->set_value(true);
  check("client_compressed_unary",
        ask(request, false).error_code() == grpc::INVALID_ARGUMENT && ask(request, true).ok());
  const std::string message = "\t\ntest with whitespace\r\nand Unicode BMP ☺ and non-BMP 😈\t\n";
  request.mutable_response_status()->set_code(2);
  request.mutable_response_status()->set_message(message);
  const Status status = ask(request, true);
  check("special_status_message",
        status.error_code() == grpc::UNKNOWN && status.error_message() == message);
}

void call_one_way(Stub& stub) {
  for (const bool compresses : {false, true}) {
    ClientContext contexts[2];
    contexts[0].set_compression_algorithm(compresses ? GRPC_COMPRESS_GZIP : GRPC_COMPRESS_NONE);
    StreamingInputCallResponse total;
    const auto out = stub.StreamingInputCall(&contexts[0], &total);
    for (const int size : request_sizes) {
      auto request = with_zeros<StreamingInputCallRequest>(size);
      request.mutable_expect_compressed()->set_value(compresses && size == 27182);
      out->Write(request,
                 size == 27182 ? grpc::WriteOptions() : grpc::WriteOptions().set_no_compression());
    }
    out->WritesDone();
    check(compresses ? "client_compressed_streaming" : "client_streaming",
          out->Finish().ok() && total.aggregated_payload_size() == 74922);

    StreamingOutputCallRequest request;
    for (const int size : reply_sizes) {
      ResponseParameters& wanted = *request.add_response_parameters();
      wanted.set_size(size);
      wanted.mutable_compressed()->set_value(compresses && size == 31415);
    }
    const auto in = stub.StreamingOutputCall(&contexts[1], request);
    std::vector<std::size_t> sizes;
    for (StreamingOutputCallResponse reply; in->Read(&reply);) {
      sizes.push_back(reply.payload().body().size());
    }
    check(
        compresses ? "server_compressed_streaming" : "server_streaming",
        in->Finish().ok() && std::equal(sizes.begin(), sizes.end(), reply_sizes, reply_sizes + 4));
  }
  ClientContext context;
  StreamingInputCallResponse total;
  const auto out = stub.StreamingInputCall(&context, &total);
  context.TryCancel();
  check("cancel_after_begin", out->Finish().error_code() == grpc::CANCELLED);
}

void call_two_way(Stub& stub) {
  const auto play = [](auto& stream, int round) {
    auto request = with_zeros<StreamingOutputCallRequest>(request_sizes[round]);
    request.add_response_parameters()->set_size(reply_sizes[round]);
    StreamingOutputCallResponse reply;
    return stream->Write(request) && stream->Read(&reply) &&
           std::cmp_equal(reply.payload().body().size(), reply_sizes[round]);
  };
  ClientContext contexts[5];
  contexts[0].AddMetadata(initial, "test_initial_metadata_value");
  contexts[0].AddMetadata(trailing, "\xab\xab\xab");
  const auto game = stub.FullDuplexCall(&contexts[0]);
  check("ping_pong", play(game, 0) && play(game, 1) && play(game, 2) && play(game, 3) &&
                         game->WritesDone() && game->Finish().ok());
  check(
      "custom_metadata",
      value_in(contexts[0].GetServerInitialMetadata(), initial) == "test_initial_metadata_value" &&
          value_in(contexts[0].GetServerTrailingMetadata(), trailing) == "\xab\xab\xab");

  const auto empty = stub.FullDuplexCall(&contexts[1]);
  StreamingOutputCallResponse reply;
  check("empty_stream", empty->WritesDone() && !empty->Read(&reply) && empty->Finish().ok());

  const auto cancelled = stub.FullDuplexCall(&contexts[2]);
  const bool has_played = play(cancelled, 0);
  contexts[2].TryCancel();
  check("cancel_after_first_response",
        has_played && cancelled->Finish().error_code() == grpc::CANCELLED);

  contexts[3].set_deadline(std::chrono::system_clock::now() + std::chrono::milliseconds(1));
  const auto late = stub.FullDuplexCall(&contexts[3]);
  late->Write(with_zeros<StreamingOutputCallRequest>(27182));
  check("timeout_on_sleeping_server", late->Finish().error_code() == grpc::DEADLINE_EXCEEDED);

  const auto failing = stub.FullDuplexCall(&contexts[4]);
  StreamingOutputCallRequest request;
  request.mutable_response_status()->set_code(2);
  request.mutable_response_status()->set_message("test status message");
  failing->WriteLast(request, {});
  const Status status = failing->Finish();
  check("status_code_and_message",
        status.error_code() == grpc::UNKNOWN && status.error_message() == "test status message");
}

void call(const std::vector<std::string>& words) {
  grpc::ChannelArguments settings;
  settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto channel =
      grpc::CreateCustomChannel(words.at(2),
                                words.size() > 3 ? grpc::SslCredentials({read_file(words[3])})
                                                 : grpc::InsecureChannelCredentials(),
                                settings);
  Stub stub(channel);
  call_unary(stub);
  call_one_way(stub);
  call_two_way(stub);
  ClientContext context;
  Empty empty;
  check(
      "unimplemented_service",
      UnimplementedService::Stub(channel).UnimplementedCall(&context, empty, &empty).error_code() ==
          grpc::UNIMPLEMENTED);
}

}  // namespace

int main(int count, char** arguments) {
  try {
    const std::vector<std::string> words(arguments, arguments + count);
    (words.at(1) == "serve" ? serve : call)(words);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
