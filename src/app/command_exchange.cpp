#include "app/command_exchange.hpp"

#include <fmt/core.h>

#include "reflect/plain.hpp"
#include "reflect/required.hpp"

namespace gyre {
namespace {

// A last field that is a list takes all that are left.
void bind_in_order(const reflect::Type& type, void* object,
                   std::span<const std::string> arguments) {
  reflect::FieldSet given = 0;
  for (std::size_t index = 0; index < type.field_count && !arguments.empty(); ++index) {
    const reflect::Field& field = type.fields()[index];
    const auto bind_next = [&](const reflect::Type& own, void* value) {
      if (const reflect::Problem problem =
              reflect::read_plain(own, value, reflect::plain_text(arguments.front()))) {
        throw Error(Code::invalid_argument, fmt::format("{}: {}", field.name, *problem));
      }
      arguments = arguments.subspan(1);
    };
    if (index + 1 == type.field_count && field.type->kind == reflect::Kind::sequence) {
      field.type->clear(field.in(object));
      while (!arguments.empty()) {
        field.type->add(field.in(object),
                        [&](void* element) { bind_next(*field.type->element, element); });
      }
    } else {
      bind_next(*field.type, field.in(object));
    }
    given |= reflect::field_bit(index);
  }
  if (!arguments.empty()) {
    throw Error(Code::invalid_argument, "too many arguments");
  }
  if (const reflect::Field* missing = reflect::find_missing(type, given)) {
    throw Error(Code::invalid_argument, fmt::format("{}: is required", missing->name));
  }
}

}  // namespace

void CommandExchange::read_input(const reflect::Type& type, void* object) {
  if (request_.arguments) {
    bind_in_order(type, object, *request_.arguments);
    return;
  }
  const std::string_view json = request_.payload;
  reflect::read_json(type, object, json.empty() ? "{}" : json);
}

void CommandExchange::reply_value(const reflect::Type& type, const void* value) {
  if (request_.arguments) {
    send(Code::ok, {}, {Result::Kind::value, &type, value});
    return;
  }
  Buffer json;
  reflect::write_json(type, value, json);
  send(Code::ok, json.view());
}

void CommandExchange::send(Code code, std::string_view payload, const Result& result) {
  try {
    if (pipe_.socket().is_open()) {
      pipe_.post({.name = request_.name,
                  .id = request_.id,
                  .code = code,
                  .payload = std::string(payload),
                  .result = result});
    }
  } catch (const Error& error) {
    // The Cmd has run, and a reply that cannot be sent is not the client's fault.
    throw Error(Code::internal, "cannot send the reply: " + error.message());
  }
}

void CommandExchange::finish(const std::exception_ptr& exception) {
  try {
    if (exception) {
      const Error error = to_error(exception);
      run_.count_failure(error);
      const bool is_shown = is_client_fault(error.code());
      if (!is_shown && (pipe_.socket().is_open() || error.code() == Code::internal)) {
        run_.log_failure(error);
      }
      send(error.code(), is_shown ? error.message() : name_of(error.code()));
    } else if (after_reply_ && pipe_.socket().is_open()) {
      after_reply_(pipe_);
    }
  } catch (...) {
    run_.log_failure(to_error(std::current_exception()));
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
