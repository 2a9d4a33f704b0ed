// The compiled side of the client's public types.

#include "app/version.hpp"
#include "grpc/open_call.hpp"
#include "observe/outcall.hpp"

namespace gyre::grpc {

AnyStream::AnyStream(std::unique_ptr<OpenCall> call) : call_(std::move(call)) {}
AnyStream::AnyStream(AnyStream&& other) noexcept = default;
AnyStream& AnyStream::operator=(AnyStream&& other) noexcept = default;
AnyStream::~AnyStream() = default;

OpenCall& AnyStream::call() const {
  if (!call_) {
    throw Error(Code::internal, "a Stream was used after it had been moved");
  }
  return *call_;
}

void AnyStream::end() {
  call().end();
}

void AnyStream::cancel() {
  call().cancel();
}

void AnyStream::compress(bool is_wanted) {
  call().compress(is_wanted);
}

Step<Metadata> AnyStream::metadata() {
  return call().metadata();
}

Received AnyStream::received() const {
  return call().received();
}

Step<bool> AnyStream::read_next(detail::Incoming reply) {
  return call().read_next(reply);
}

Step<> AnyStream::read_only(detail::Incoming reply) {
  return call().read_only(reply);
}

Step<bool> AnyStream::write_next(detail::Outgoing request) {
  return call().write_next(request);
}

Channel::Channel(const ClientOptions& options) : owned_(std::make_shared<ClientEngine>(options)) {
  engine_ = owned_.get();
}

Channel Channel::inject(const Injection& injection) {
  Channel channel;
  channel.engine_ = &injection.version.resource<ClientEngine, ClientOptions>(
      "grpc_client", injection.name,
      [](ClientOptions options) { return std::make_shared<ClientEngine>(std::move(options)); });
  return channel;
}

Buffer Channel::frame(detail::Outgoing request, const CallOptions& options) const {
  Buffer framed;
  write_message(request, engine().compresses(options), framed);
  return framed;
}

Step<> Channel::ask(ClientEngine& engine, const MethodInfo& method, std::string_view request,
                    const CallOptions& options, detail::Incoming reply) {
  return engine.ask(method, request, options, reply);
}

Step<AnyStream> Channel::open(ClientEngine& engine, MethodInfo method, Buffer request,
                              CallOptions options) {
  const Outcall outcall({"gRPC", method.path});
  auto call = std::make_unique<OpenCall>(engine, method, options);
  co_await call->begin(std::move(request));
  co_return AnyStream(std::move(call));
}

}  // namespace gyre::grpc
