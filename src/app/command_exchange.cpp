#include "app/command_exchange.hpp"

#include "app/binding.hpp"

namespace gyre {

void CommandExchange::read_input(const reflect::Type& type, void* object) {
  const std::string_view json = request_.payload;
  reflect::read_json(type, object, json.empty() ? "{}" : json);
}

void CommandExchange::reply_value(const reflect::Type& type, const void* value) {
  Buffer json;
  reflect::write_json(type, value, json);
  send(Code::ok, json.view());
}

void CommandExchange::send(Code code, std::string_view payload) {
  try {
    if (pipe_.socket().is_open()) {
      pipe_.post({request_.name, request_.id, code, std::string(payload)});
    }
  } catch (const Error& error) {
    // The Cmd has run, and a reply that cannot be sent is not the client's fault.
    throw Error(Code::internal, "cannot send the reply: " + error.message());
  }
}

void CommandExchange::finish(const Cmd& cmd, const std::exception_ptr& exception) {
  try {
    if (exception) {
      const Error error = to_error(exception);
      const bool is_shown = is_client_fault(error.code());
      if (!is_shown && (pipe_.socket().is_open() || error.code() == Code::internal)) {
        log_cmd_failure(cmd, error);
      }
      send(error.code(), is_shown ? error.message() : name_of(error.code()));
    } else if (after_reply_ && pipe_.socket().is_open()) {
      after_reply_(pipe_);
    }
  } catch (...) {
    log_cmd_failure(cmd, to_error(std::current_exception()));
    pipe_.socket().reset();
  }
}

Incoming Incoming::from(Exchange& exchange) {
  return Incoming(static_cast<CommandExchange&>(exchange));
}

std::string_view Incoming::payload() const {
  return exchange_->request_.payload;
}

net::Address Incoming::peer_address() const {
  return exchange_->pipe_.socket().peer_address();
}

std::optional<net::TlsInfo> Incoming::tls() const {
  return exchange_->pipe_.socket().tls();
}

void Incoming::after_reply(std::function<void(net::CommandPipe&)> change) const {
  exchange_->after_reply_ = std::move(change);
}

}  // namespace gyre
