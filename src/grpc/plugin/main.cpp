// protoc-gen-gyre, which gyre_add_protos runs. It is given one file, NAME.proto, whose imports are
// a target's own files. It writes their headers, and NAME.cpp with all of the code.

#include <fmt/core.h>
#include <google/protobuf/compiler/plugin.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>

#include <memory>

#include "grpc/plugin/messages.hpp"
#include "grpc/plugin/services.hpp"

namespace gyre::grpc::plugin {
namespace {

namespace pb = google::protobuf;

void write(pb::compiler::GeneratorContext& context, const std::string& name,
           const std::string& text) {
  const std::unique_ptr<pb::io::ZeroCopyOutputStream> file(context.Open(name));
  pb::io::CodedOutputStream(file.get()).WriteString(text);
}

// The runtime would write to standard error whenever a client sent a malformed message.
std::string define_schema(const Files& files, const std::string& name) {
  pb::FileDescriptorSet set;
  for (const pb::FileDescriptor* file : with_imports(files)) {
    file->CopyTo(set.add_file());
  }
  const std::string bytes = set.SerializeAsString();
  std::string literal;
  for (const char byte : bytes) {
    literal += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  }
  return fmt::format(R"(
#include <google/protobuf/stubs/logging.h>

#include <gyre/grpc/method.hpp>

namespace gyre::grpc::schemas {{
extern constinit const std::string_view {}("{}", {});
static const bool is_ready = (google::protobuf::SetLogHandler(nullptr),
                              detail::keep_loaded(google::protobuf::ShutdownProtobufLibrary));
}}
)",
                     name, literal, bytes.size());
}

class Generator final : public pb::compiler::CodeGenerator {
  bool Generate(const pb::FileDescriptor* list, const std::string& /*parameter*/,
                pb::compiler::GeneratorContext* context, std::string* problem) const override {
    try {
      const std::string name = stem_of(*list);
      Files files;
      for (int index = 0; index < list->dependency_count(); ++index) {
        const pb::FileDescriptor& file = *files.emplace_back(list->dependency(index));
        write(*context, stem_of(file) + ".gyre.hpp", generate_services(file, name));
      }
      write(*context, name + ".cpp",
            generate_messages(files, *context) + define_schema(files, name));
      return true;
    } catch (const std::exception& error) {
      *problem = error.what();
      return false;
    }
  }

  std::uint64_t GetSupportedFeatures() const override { return FEATURE_PROTO3_OPTIONAL; }
};

}  // namespace
}  // namespace gyre::grpc::plugin

int main(int count, char** arguments) {
  const gyre::grpc::plugin::Generator generator;
  return google::protobuf::compiler::PluginMain(count, arguments, &generator);
}
