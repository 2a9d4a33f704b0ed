#include <fmt/format.h>

#include <gyre/app/service.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/reflect/json.hpp>

#include "app/runtime.hpp"
#include "app/version.hpp"
#include "core/random.hpp"
#include "observe/outcall.hpp"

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

Step<Buffer> call_elsewhere(const Cmd& cmd, Buffer request) {
  const Outcall outcall({"Service", cmd.route});
  Context& context = Context::current();
  const Inheritance& own = context.inherited();
  const fmt::format_int time_left(
      std::chrono::ceil<Duration>(own.deadline - context.loop().now()).count());
  const std::uint64_t spread = draw_random();
  AwaitedCall answer;
  answer.follow(cmd.version->runtime().cluster()->submit(
      *cmd.role,
      {.type = cmd.route,
       .method = {time_left.data(), time_left.size()},
       .key = {reinterpret_cast<const char*>(&spread), sizeof spread},
       .arguments = request.view(),
       .chain = own.call_chain,
       .cause = {own.activity.trace, own.activity.cmd},
       .purpose = Call::Purpose::service},
      answer.outcome));
  request.clear();
  co_await answer.arrived;
  if (answer.outcome.code != Code::ok) {
    throw answer.outcome.error();
  }
  co_return std::move(answer.outcome.payload);
}

const Cmd& cmd_in(const Cmd* const* slot) {
  return injected(injected(slot, "Service"), "Service");
}

}  // namespace

const Cmd* const* find_service(const Injection& injection, std::string_view name) {
  return injection.version.service_slot(name);
}

bool is_service_here(const Cmd* const* slot) {
  const Cmd& cmd = cmd_in(slot);
  return cmd.version->runtime().has_role(cmd.role);
}

Step<Buffer> call_service(const Cmd* const* slot, Buffer request) {
  return is_service_here(slot) ? run_service(cmd_in(slot), std::move(request))
                               : call_elsewhere(cmd_in(slot), std::move(request));
}

}  // namespace gyre::detail

namespace gyre {

Step<Buffer> run_service(const Cmd& cmd, Buffer request) {
  detail::ServiceExchange exchange;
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

}  // namespace gyre
