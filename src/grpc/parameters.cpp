// The compiled side of <gyre/grpc/server.hpp>: thin views of the call.

#include "grpc/fields.hpp"
#include "grpc/server_call.hpp"
#include "http/header_lines.hpp"

namespace gyre::grpc {

void detail::read_request(Exchange& exchange, Incoming request) {
  ServerCall::of(exchange).read_request(request);
}

Step<bool> detail::read_next(Exchange& exchange, Incoming request) {
  return ServerCall::of(exchange).read_next(request);
}

void detail::send_reply(Exchange& exchange, Outgoing reply) {
  ServerCall::of(exchange).write(reply);
  ServerCall::of(exchange).reply_done();
}

Step<> detail::write_next(Exchange& exchange, Outgoing reply) {
  ServerCall::of(exchange).write(reply);
  return ServerCall::of(exchange).until_drained();
}

Call Call::from(Exchange& exchange) {
  return Call(ServerCall::of(exchange));
}

Metadata Call::metadata() const {
  return read_metadata(call_->head().fields);
}

void Call::add_metadata(std::string_view name, std::string_view value) const {
  if (call_->has_sent_head_) {
    throw Error(Code::internal, "add metadata before the first reply is written, or as a trailer");
  }
  call_->extras().headers.push_back(encode_metadatum(name, value));
}

void Call::send_metadata() const {
  if (!call_->has_sent_head_) {
    call_->send_head();
  }
}

void Call::add_trailer(std::string_view name, std::string_view value) const {
  const http::Header header = encode_metadatum(name, value);
  http::append_header(call_->trailers_, header.name, header.value);
}

void Call::compress(bool is_wanted) const {
  call_->compresses_ = is_wanted;
}

bool Call::was_compressed() const {
  return call_->reader_.was_compressed();
}

bool Call::is_stopping() const {
  return call_->is_stopping();
}

}  // namespace gyre::grpc
