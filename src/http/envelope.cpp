#include "http/envelope.hpp"

#include <gyre/reflect/json.hpp>

#include "reflect/base64.hpp"
#include "reflect/state.hpp"

namespace gyre::http {
namespace {

constexpr std::size_t longest_id = 256;

void add_text(Buffer& json, std::string_view before, std::string_view text) {
  json.append(before);
  reflect::write_json_text(text, json);
}

Buffer begin_reply(std::string_view id) {
  Buffer json("{");
  if (!id.empty()) {
    json.append(R"("id":)");
    json.append(id);
    json.push_back(',');
  }
  return json;
}

}  // namespace

void Envelope::read(std::string_view json) {
  std::string name;
  reflect::each_member(json, [&](std::string_view key, std::string value) {
    if (key == "event") {
      name = std::move(value);
    } else if (key == "data" && value != "null") {
      data = std::move(value);
    } else if (key == "id" && value.size() <= longest_id) {
      id = std::move(value);
    }
  });
  if (!name.starts_with('"')) {
    throw Error(Code::invalid_argument, R"(expected {"event": "name", "id": 1, "data": {...}})");
  }
  event = name.contains('\\') ? from_json<std::string>(name) : name.substr(1, name.size() - 2);
}

Buffer write_answer(std::string_view id, std::string_view json) {
  Buffer reply = begin_reply(id);
  reply.append(R"("data":)");
  reply.append(json);
  reply.push_back('}');
  return reply;
}

Buffer write_failure(std::string_view id, const Error& error) {
  Buffer reply = begin_reply(id);
  add_text(reply, R"("error":{"code":)", name_of(error.code()));
  if (is_client_fault(error.code())) {
    add_text(reply, R"(,"message":)", error.message());
    if (!error.field().empty()) {
      add_text(reply, R"(,"field":)", error.field());
    }
  }
  reply.append("}}");
  return reply;
}

Buffer write_delivery(const Delivery& delivery) {
  using Form = gyre::detail::Post::Form;
  Buffer json;
  add_text(json, R"({"topic":)", delivery.topic);
  add_text(json, R"(,"key":)", delivery.key);
  if (delivery.kind == Delivery::Kind::joined || delivery.kind == Delivery::Kind::left) {
    add_text(json, delivery.kind == Delivery::Kind::joined ? R"(,"joined":)" : R"(,"left":)",
             delivery.body);
  } else {
    add_text(json, R"(,"cursor":)", delivery.cursor.to_text());
    if (delivery.kind == Delivery::Kind::gap) {
      json.append(R"(,"gap":true)");
    } else if (delivery.form == Form::json) {
      json.append(R"(,"data":)");
      json.append(delivery.body);
    } else {
      add_text(json, R"(,"data":)",
               delivery.form == Form::text ? std::string(delivery.body)
                                           : reflect::encode_base64(delivery.body));
    }
  }
  json.push_back('}');
  return json;
}

}  // namespace gyre::http
