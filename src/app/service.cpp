#include <gyre/app/service.hpp>
#include <gyre/reflect/json.hpp>

#include "app/version.hpp"

namespace gyre::detail {
namespace {

struct ServiceExchange final : Exchange {
  void read_input(const reflect::Type& type, void* object) override {
    read_payload(type, object, request.view());
  }
  void reply_value(const reflect::Type& type, const void* value) override {
    write_payload(type, value, reply);
  }
  void reply_text(std::string_view text) override { encode(std::string(text), reply); }
  void reply_done() override {}
  void reply_absent() override { reply.append("null"); }

  Buffer request;
  Buffer reply;
};

}  // namespace

const Cmd* const* find_service(const Injection& injection, std::string_view name) {
  return injection.version.service_slot(name);
}

Step<Buffer> call_service(const Cmd* const* slot, Buffer request) {
  const Cmd& cmd = injected(injected(slot, "Service"), "Service");
  ServiceExchange exchange;
  exchange.request = std::move(request);
  try {
    if (cmd.run != nullptr) {
      cmd.run(cmd.callable, exchange);
    } else {
      co_await cmd.start(cmd.callable, exchange);
    }
  } catch (...) {
    throw to_error(std::current_exception());
  }
  co_return std::move(exchange.reply);
}

}  // namespace gyre::detail
