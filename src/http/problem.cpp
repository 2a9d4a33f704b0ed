#include "http/problem.hpp"

#include <gyre/reflect/json.hpp>

#include "http/response_encoder.hpp"

namespace gyre::http {

// Not by reflection, which would refuse a detail that quotes a client's invalid UTF-8.
Buffer Problem::to_json() const {
  Buffer json(R"({"status":)");
  json.append(std::to_string(status));
  const auto add = [&](std::string_view prefix, std::string_view text) {
    if (!text.empty()) {
      json.append(prefix);
      reflect::write_json_text(text, json);
    }
  };
  add(R"(,"title":)", reason_phrase(status));
  add(R"(,"code":)", code);
  add(R"(,"detail":)", detail);
  add(R"(,"field":)", field);
  for (const FieldFault& fault : errors) {
    json.append(&fault == errors.data() ? R"(,"errors":[{"field":)" : R"(,{"field":)");
    reflect::write_json_text(fault.field, json);
    add(R"(,"detail":)", fault.problem);
    json.append(&fault == &errors.back() ? "}]" : "}");
  }
  json.push_back('}');
  return json;
}

}  // namespace gyre::http
