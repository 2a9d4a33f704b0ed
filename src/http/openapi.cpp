#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <gyre/http/openapi.hpp>
#include <gyre/reflect/binder.hpp>

#include "app/version.hpp"
#include "http/location.hpp"
#include "http/problem.hpp"
#include "http/response_encoder.hpp"
#include "http/route.hpp"
#include "http/socket_route.hpp"
#include "reflect/required.hpp"
#include "reflect/schema.hpp"

namespace gyre::http {
namespace {

using reflect::field_bit;
using reflect::FieldSet;
using reflect::JsonObject;

constexpr std::string_view text_schema = R"({"type":"string"})";
constexpr std::string_view problem_schema =
    R"({"type":"object","required":["status"],"properties":{"status":{"type":"integer"},)"
    R"("title":{"type":"string"},"code":{"type":"string"},"detail":{"type":"string"},)"
    R"("field":{"type":"string"},"errors":{"type":"array","items":{"type":"object",)"
    R"("properties":{"field":{"type":"string"},"detail":{"type":"string"}}}}}})";
constexpr std::string_view problem_reply = R"({"$ref":"#/components/responses/Problem"})";

std::string content_of(std::string_view media_type, std::string_view schema) {
  return JsonObject().add(media_type, JsonObject().add("schema", schema).json()).json();
}

std::string reply_of(std::string_view description, std::string_view content = {}) {
  JsonObject reply;
  reply.add_text("description", description);
  return (content.empty() ? reply : reply.add("content", content)).json();
}

std::string parameter_of(std::string_view name, std::string_view place, bool is_required,
                         std::string_view schema) {
  return JsonObject()
      .add_text("name", name)
      .add_text("in", place)
      .add("required", is_required ? "true" : "false")
      .add("schema", schema)
      .json();
}

/// OpenAPI takes paths that differ only in their parameters' names for one, so `has_names` may be
/// false to find them.
std::string path_of(const Route& route, bool has_names) {
  static constexpr ByteSet path_bytes("-._~!$&'()*+,;=:@");
  std::string path;
  for (const Segment& segment : route.segments) {
    path += '/';
    if (segment.kind == Segment::Kind::literal) {
      append_escaped(path, segment.text, path_bytes);
    } else {
      path += fmt::format("{{{}}}", has_names ? segment.text : "");
    }
  }
  return path;
}

class Writer {
 public:
  void add(const Route& route) {
    Path& path = paths_[path_of(route, false)];
    if (path.name.empty()) {
      path = {path_of(route, true), route.segments};
    }
    for (const std::string_view method :
         {"get", "put", "post", "delete", "patch", "options", "head"}) {
      const bool is_usual = method != "options" && method != "head";
      if (route.method.empty() ? is_usual && !path.operations.contains(method)
                               : equals_ignoring_case(route.method, method)) {
        path.operations[method] = describe(route, method, path.segments);
      }
    }
  }

  std::string finish(const OpenApiOptions& options) {
    JsonObject info;
    info.add_text("title", options.title).add_text("version", options.version);
    if (!options.description.empty()) {
      info.add_text("description", options.description);
    }
    JsonObject paths;
    for (const auto& [shape, path] : paths_) {
      JsonObject operations;
      for (const auto& [method, operation] : path.operations) {
        operations.add(method, operation);
      }
      paths.add(path.name, operations.json());
    }
    JsonObject components;
    components.add("schemas", schemas_.definitions().json());
    components.add(
        "responses",
        JsonObject()
            .add("Problem", reply_of("An error", content_of(problem_type, problem_schema)))
            .json());
    if (has_tokens_) {
      components.add("securitySchemes",
                     R"({"bearer":{"type":"http","scheme":"bearer","bearerFormat":"JWT"}})");
    }
    return JsonObject()
        .add_text("openapi", "3.1.0")
        .add("info", info.json())
        .add("paths", paths.json())
        .add("components", components.json())
        .json();
  }

 private:
  struct Path {
    std::string name;
    /// Of the first route, whose names for the parameters stand for all.
    std::vector<Segment> segments;
    std::map<std::string_view, std::string> operations = {};
  };

  static const reflect::Type* record_of(const Cmd& cmd) {
    return cmd.input != nullptr && cmd.input->kind == reflect::Kind::record ? cmd.input : nullptr;
  }

  std::string describe(const Route& route, std::string_view method,
                       const std::vector<Segment>& names) {
    const Cmd& cmd = route.cmd;
    JsonObject operation;
    std::vector<std::string> parameters;
    FieldSet bound = add_path_parameters(route, names, parameters);
    if (!route.binds_body || (method != "post" && method != "put" && method != "patch")) {
      bound |= add_query_parameters(cmd, bound, parameters);
    }
    if (!parameters.empty()) {
      operation.add("parameters", reflect::json_array(parameters));
    }
    if (const JsonObject body = describe_body(route, bound);
        !body.empty() && (method != "get" || !route.method.empty())) {
      operation.add("requestBody", body.json());
    }
    const bool needs_token = std::ranges::any_of(
        cmd.guards, [](const Cmd* guard) { return (guard->needs & needs_bearer_token) != 0; });
    if (needs_token) {
      has_tokens_ = true;
      operation.add("security", R"([{"bearer":[]}])");
    }
    return operation.add("responses", describe_replies(cmd)).json();
  }

  FieldSet add_path_parameters(const Route& route, const std::vector<Segment>& names,
                               std::vector<std::string>& parameters) {
    const reflect::Type* record = record_of(route.cmd);
    const auto fields = record != nullptr ? record->fields() : std::span<const reflect::Field>();
    FieldSet bound = 0;
    for (std::size_t index = 0; index < names.size(); ++index) {
      const Segment& segment = route.segments[index];
      if (segment.kind == Segment::Kind::literal) {
        continue;
      }
      std::string schema(text_schema);
      if (const auto field = std::ranges::find(fields, segment.text, &reflect::Field::name);
          field != fields.end()) {
        bound |= field_bit(field - fields.begin());
        schema = schemas_.of_field(*record, *field, true);
      }
      parameters.push_back(parameter_of(names[index].text, "path", true, schema));
    }
    return bound;
  }

  FieldSet add_query_parameters(const Cmd& cmd, FieldSet taken,
                                std::vector<std::string>& parameters) {
    const reflect::Type* record = record_of(cmd);
    FieldSet bound = 0;
    for (std::size_t index = 0; record != nullptr && index < record->field_count; ++index) {
      const reflect::Field& field = record->fields()[index];
      if ((taken & field_bit(index)) == 0 && reflect::is_text_field(field)) {
        bound |= field_bit(index);
        const bool is_required = (reflect::required_fields(*record) & field_bit(index)) != 0;
        parameters.push_back(parameter_of(field.name, "query", is_required,
                                          schemas_.of_field(*record, field, true)));
      }
    }
    return bound;
  }

  JsonObject describe_body(const Route& route, FieldSet bound) {
    JsonObject body;
    if ((route.cmd.needs & (needs_body | needs_body_stream)) != 0) {
      return body.add("content", R"({"*/*":{}})");
    }
    const reflect::Type* record = record_of(route.cmd);
    if (!route.binds_body || (record != nullptr && bound == field_bit(record->field_count) - 1)) {
      return body;
    }
    const bool is_required = record == nullptr || (reflect::required_fields(*record) & ~bound) != 0;
    const std::string schema =
        bound == 0 ? schemas_.of(*route.cmd.input) : schemas_.of_record(*record, bound);
    return body.add("required", is_required ? "true" : "false")
        .add("content", content_of(json_type, schema));
  }

  std::string describe_replies(const Cmd& cmd) {
    using Form = CmdResult::Form;
    const CmdResult& result = cmd.result;
    JsonObject replies;
    if (result.form == Form::own || (cmd.needs & needs_reply_stream) != 0) {
      replies.add("2XX", reply_of("Success"));
    } else if (result.form == Form::nothing) {
      replies.add("204", reply_of("Done"));
    } else {
      replies.add("200",
                  reply_of("Success", result.form == Form::text
                                          ? content_of("text/plain", text_schema)
                                          : content_of(json_type, schemas_.of(*result.type))));
    }
    if (result.may_be_absent) {
      replies.add("404", problem_reply);
    }
    return replies.add("default", problem_reply).json();
  }

  reflect::Schemas schemas_{"#/components/schemas/"};
  std::map<std::string, Path> paths_;
  bool has_tokens_ = false;
};

bool is_under(std::string_view path, std::string_view top) {
  top.remove_suffix(top.ends_with('/') ? 1 : 0);
  return path.starts_with(top) && (path.size() == top.size() || path[top.size()] == '/');
}

}  // namespace

OpenApi OpenApi::inject(const Injection& injection) const {
  OpenApi injected(options_);
  injected.version_ = &injection.version;
  return injected;
}

Response OpenApi::operator()() {
  if (document_.empty()) {
    Writer writer;
    Version& version = gyre::detail::injected(version_, "http::OpenApi");
    for (const Cmd& cmd : version.cmds()) {
      const bool is_socket = cmd.route.starts_with("GET ") &&
                             version.part<SocketRoutes>().contains(cmd.route.substr(4));
      if (cmd.protocol != "http" || cmd.callable == this || is_socket) {
        continue;
      }
      if (const Route route(cmd); is_under(path_of(route, true), options_.under)) {
        writer.add(route);
      }
    }
    document_ = writer.finish(options_);
  }
  return {.content_type = std::string(json_type), .body = document_};
}

}  // namespace gyre::http
