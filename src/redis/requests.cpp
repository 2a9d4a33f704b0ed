// The stage by which Cmds answer Redis clients.

#include <fmt/core.h>

#include <algorithm>

#include <gyre/redis/stages.hpp>

#include "reflect/plain.hpp"
#include "reflect/wording.hpp"

namespace gyre::redis {
namespace {

using Kind = Value::Kind;

Value text(std::string_view bytes) {
  return {Kind::string, std::string(bytes)};
}

Value to_value(const reflect::Type& type, const void* value, bool is_resp3);

Value present_to_value(const reflect::Type& type, const void* value, bool is_resp3) {
  using reflect::Kind::record;
  if (type.name == reflect::type_name<Value>()) {
    return *static_cast<const Value*>(value);
  }
  if (type.kind == reflect::Kind::boolean) {
    return {is_resp3 ? Kind::boolean : Kind::integer, {}, *static_cast<const bool*>(value) ? 1 : 0};
  }
  if ((type.kind == reflect::Kind::signed_integer ||
       type.kind == reflect::Kind::unsigned_integer) &&
      reflect::load_integer(type, value) <= INT64_MAX) {
    return {Kind::integer, {}, static_cast<std::int64_t>(reflect::load_integer(type, value))};
  }
  if (type.kind == reflect::Kind::secret) {
    throw gyre::Error(Code::internal, "a reply holds a Secret");
  }
  if (type.is_scalar()) {
    Buffer spelled;
    reflect::write_plain(type, value, spelled);
    return {is_resp3 && type.kind == reflect::Kind::floating ? Kind::real : Kind::string,
            std::string(spelled.view())};
  }
  Value all{is_resp3 && (type.kind == record || type.kind == reflect::Kind::map) ? Kind::map
                                                                                 : Kind::array};
  for (const reflect::Field& field : type.fields()) {
    if (type.kind == record) {
      all.items.push_back(text(field.name));
    }
    all.items.push_back(to_value(*field.type, field.in(value), is_resp3));
  }
  if (type.extent != nullptr) {
    reflect::for_each_element(type, value, [&](const void* key, const void* element) {
      if (key != nullptr) {
        all.items.push_back(to_value(*type.key, key, is_resp3));
      }
      all.items.push_back(to_value(*type.element, element, is_resp3));
    });
  }
  return all;
}

Value to_value(const reflect::Type& type, const void* value, bool is_resp3) {
  Value result;
  reflect::unwrap(type, value, [&](const reflect::Type& own, const void* held) {
    result = present_to_value(own, held, is_resp3);
  });
  return result;
}

}  // namespace

net::Command Requests::to_command(Value request) {
  const auto is_string = [](const Value& item) { return item.kind == Kind::string; };
  if (request.kind != Kind::array || request.items.empty() ||
      !std::ranges::all_of(request.items, is_string)) {
    throw gyre::Error(Code::invalid_argument, "a request is not an array of strings");
  }
  net::Command command{.name = reflect::to_lower(request.items.front().text)};
  std::vector<std::string>& arguments = command.arguments.emplace();
  for (Value& item : std::span(request.items).subspan(1)) {
    arguments.push_back(std::move(item.text));
  }
  command.key = arguments.empty() ? std::nullopt : std::optional(arguments.front());
  return command;
}

std::optional<Value> Requests::answer(const net::Command& command) {
  const std::vector<std::string>& arguments = *command.arguments;
  if (command.name == "ping") {
    return arguments.empty() ? Value{Kind::status, "PONG"} : text(arguments.front());
  }
  if (command.name != "hello") {
    return std::nullopt;
  }
  if (!arguments.empty() && arguments.front() != "2" && arguments.front() != "3") {
    return Value{Kind::error, "NOPROTO unsupported protocol version"};
  }
  if (arguments.size() > 1 && reflect::equal_ignoring_case(arguments[1], "auth")) {
    return Value{Kind::error, "ERR this server has no logins"};
  }
  is_resp3_ = arguments.empty() ? is_resp3_ : arguments.front() == "3";
  return Value{
      .kind = is_resp3_ ? Kind::map : Kind::array,
      .items = {
          text("server"), text("gyre"), text("proto"), {Kind::integer, {}, is_resp3_ ? 3 : 2}}};
}

Value Requests::encode(const net::Command& reply) const {
  using Result = net::Command::Result;
  switch (reply.result.kind) {
    case Result::Kind::value:
      return to_value(*reply.result.type, reply.result.value, is_resp3_);
    case Result::Kind::done:
      return {Kind::status, "OK"};
    case Result::Kind::absent:
      return {};
    case Result::Kind::text:
      return reply.code == Code::ok ? text(reply.payload)
                                    : Value{Kind::error, "ERR " + reply.payload};
  }
  std::unreachable();
}

}  // namespace gyre::redis
