// bench.Echo on grpc++'s completion queues, with one thread, as a server and as a client.
//
//   grpcpp ADDRESS serve
//   grpcpp ADDRESS call CONNECTIONS STREAMS BYTES SECONDS

#include <grpcpp/grpcpp.h>

#include <iostream>

#include "echo.grpc.pb.h"
#include "wire/socket.hpp"
#include "wire/supervised.hpp"

namespace bench {
namespace {

constexpr int largest_message = 16 << 20;
// Calls that the server is ready for, so that none waits to be matched.
constexpr int calls_in_stock = 1024;

struct Tag {
  virtual ~Tag() = default;
  virtual void proceed(bool is_well) = 0;
};

struct Served {
  Echo::AsyncService service;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
};

class Say final : public Tag {
 public:
  explicit Say(Served& served) : served_(served) {
    served.service.RequestSay(&context_, &text_, &writer_, served.queue.get(), served.queue.get(),
                              this);
  }

  void proceed(bool /*is_well*/) override {
    if (std::exchange(has_answered_, true)) {
      new Say(served_);
      delete this;
    } else {
      writer_.Finish(text_, grpc::Status::OK, this);
    }
  }

 private:
  Served& served_;
  grpc::ServerContext context_;
  Text text_;
  grpc::ServerAsyncResponseWriter<Text> writer_{&context_};
  bool has_answered_ = false;
};

class Chat final : public Tag {
 public:
  explicit Chat(Served& served) : served_(served) {
    served.service.RequestChat(&context_, &stream_, served.queue.get(), served.queue.get(), this);
  }

  void proceed(bool is_well) override {
    if (state_ == State::finishing) {
      new Chat(served_);
      delete this;
    } else if (!is_well) {
      state_ = State::finishing;
      stream_.Finish(grpc::Status::OK, this);
    } else if (state_ == State::reading) {
      state_ = State::ready;
      stream_.Write(text_, this);
    } else {
      state_ = State::reading;
      stream_.Read(&text_, this);
    }
  }

 private:
  enum class State { ready, reading, finishing };

  Served& served_;
  grpc::ServerContext context_;
  Text text_;
  grpc::ServerAsyncReaderWriter<Text, Text> stream_{&context_};
  State state_ = State::ready;
};

void serve(const std::string& address) {
  Served served;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address, grpc::InsecureServerCredentials())
      .RegisterService(&served.service)
      .SetMaxReceiveMessageSize(largest_message);
  served.queue = builder.AddCompletionQueue();
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  for (int count = 0; count < calls_in_stock; ++count) {
    new Say(served);
    new Chat(served);
  }
  void* tag = nullptr;
  for (bool is_well = false; served.queue->Next(&tag, &is_well);) {
    static_cast<Tag*>(tag)->proceed(is_well);
  }
}

struct Call {
  Call(Echo::Stub& its_stub, const Text& request, grpc::CompletionQueue& queue) : stub(its_stub) {
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(30));
    reader = stub.AsyncSay(&context, request, &queue);
    reader->Finish(&reply, &status, this);
  }

  Echo::Stub& stub;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncResponseReader<Text>> reader;
  Text reply;
  grpc::Status status;
};

void call(const std::vector<std::string>& words) {
  grpc::ChannelArguments settings;
  settings.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  settings.SetMaxReceiveMessageSize(largest_message);
  std::vector<std::unique_ptr<Echo::Stub>> stubs(std::stoul(words.at(3)));
  for (auto& stub : stubs) {
    stub = Echo::NewStub(
        grpc::CreateCustomChannel(words[1], grpc::InsecureChannelCredentials(), settings));
  }
  Text request;
  request.set_text(std::string(std::stoul(words.at(5)), 'x'));
  grpc::CompletionQueue queue;
  run_supervised(std::stod(words.at(6)), [&](Clock::time_point end) {
    std::uint64_t started = 0;
    while (started < stubs.size() * std::stoul(words.at(4))) {
      new Call(*stubs[started++ % stubs.size()], request, queue);
    }
    for (std::uint64_t answered = 0; answered < started; ++answered) {
      void* tag = nullptr;
      bool is_well = false;
      queue.Next(&tag, &is_well);
      const std::unique_ptr<Call> done(static_cast<Call*>(tag));
      if (!done->status.ok() || done->reply.text() != request.text()) {
        throw std::runtime_error("a call failed: " + done->status.error_message());
      }
      if (Clock::now() < end) {
        ++started;
        new Call(done->stub, request, queue);
      }
    }
    return started;
  });
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  try {
    const std::vector<std::string> words(arguments, arguments + count);
    const bench::LoopbackAddress checked(words.at(1));
    if (words.at(2) == "serve") {
      bench::serve(words[1]);
    } else {
      bench::call(words);
    }
  } catch (const std::exception& error) {
    std::cerr << "grpcpp: " << error.what() << '\n';
    return 1;
  }
}
