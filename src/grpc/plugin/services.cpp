#include "grpc/plugin/services.hpp"

#include <fmt/core.h>
#include <google/protobuf/compiler/cpp/names.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/stubs/strutil.h>

namespace gyre::grpc::plugin {
namespace {

namespace pb = google::protobuf;
namespace cpp = pb::compiler::cpp;

// The generated code's own names, and C++'s keywords.
constexpr std::string_view taken_names =
    " Channel Client IsHandle call inject alignas alignof and asm auto bool break case catch char "
    "class concept const consteval constexpr constinit continue decltype default delete do double "
    "else enum explicit export extern false float for friend goto if inline int long mutable "
    "namespace new noexcept not nullptr operator or private protected public register requires "
    "return short signed sizeof static struct switch template this throw true try typedef typeid "
    "typename union unsigned using virtual void volatile while xor ";

std::string usable(const std::string& name) {
  return taken_names.contains(" " + name + " ") ? name + "_" : name;
}

std::string name_of(const pb::MethodDescriptor& method) {
  return method.name() == method.service()->name() ? method.name() + "_" : usable(method.name());
}

const char* kind_of(const pb::MethodDescriptor& method) {
  if (method.client_streaming()) {
    return method.server_streaming() ? "two_way" : "client_stream";
  }
  return method.server_streaming() ? "server_stream" : "unary";
}

std::string constant_for(const pb::MethodDescriptor& method, const std::string& schema) {
  const bool is_safe =
      method.options().idempotency_level() != pb::MethodOptions::IDEMPOTENCY_UNKNOWN;
  return fmt::format(
      "  static constexpr ::gyre::grpc::Method<{}, {}, ::gyre::grpc::Kind::{}> {}{{\n"
      "      {{\"/{}/{}\", {}, &::gyre::grpc::schemas::{}}}}};\n",
      cpp::QualifiedClassName(method.input_type()), cpp::QualifiedClassName(method.output_type()),
      kind_of(method), name_of(method), method.service()->full_name(), method.name(), is_safe,
      schema);
}

std::string call_for(const pb::MethodDescriptor& method, const std::string& service) {
  const bool has_request = !method.client_streaming();
  return fmt::format(
      "  auto {0}({1}::gyre::grpc::CallOptions options = {{}}) const {{\n"
      "    return call({2}::{0}, {3}std::move(options));\n"
      "  }}\n",
      name_of(method),
      has_request ? "const " + cpp::QualifiedClassName(method.input_type()) + "& request, " : "",
      service, has_request ? "request, " : "");
}

std::string struct_for(const pb::ServiceDescriptor& service, const std::string& schema) {
  const std::string name = usable(service.name());
  std::string constants;
  std::string calls;
  for (int index = 0; index < service.method_count(); ++index) {
    constants += constant_for(*service.method(index), schema);
    calls += call_for(*service.method(index), name);
  }
  return fmt::format(R"(
struct {0} {{
{1}
  class Client;
}};

class {0}::Client : public ::gyre::grpc::Channel {{
 public:
  using Channel::Channel;
  /// Shares its connections.
  explicit Client(const Channel& channel) : Channel(channel) {{}}

{2}
  static Client inject(const ::gyre::Injection& injection) {{
    return Client(Channel::inject(injection));
  }}
}};
)",
                     name, constants, calls);
}

}  // namespace

std::string stem_of(const pb::FileDescriptor& file) {
  return cpp::StripProto(file.name());
}

std::string generate_services(const pb::FileDescriptor& file, const std::string& schema) {
  std::string body;
  for (int index = 0; index < file.service_count(); ++index) {
    body += struct_for(*file.service(index), schema);
  }
  if (!file.package().empty()) {
    body = fmt::format("\nnamespace {} {{\n{}\n}}\n",
                       pb::StringReplace(file.package(), ".", "::", true), body);
  }
  return fmt::format(R"(// Generated from {} by protoc-gen-gyre.
#pragma once

#include <gyre/grpc.hpp>

#include "{}.pb.h"

namespace gyre::grpc::schemas {{
extern const std::string_view {};
}}
{})",
                     file.name(), stem_of(file), schema, body);
}

}  // namespace gyre::grpc::plugin
