#include "grpc/plugin/messages.hpp"

#include <google/protobuf/compiler/cpp/generator.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <set>
#include <stdexcept>

namespace gyre::grpc::plugin {
namespace {

namespace pb = google::protobuf;

void add_once(Files& files, const pb::FileDescriptor* file) {
  if (std::ranges::find(files, file) == files.end()) {
    files.push_back(file);
  }
}

template <class Needs>
void add_after_needs(Files& all, const pb::FileDescriptor* file, const Needs& needs_of) {
  if (std::ranges::find(all, file) == all.end()) {
    for (const pb::FileDescriptor* needed : needs_of(*file)) {
      add_after_needs(all, needed, needs_of);
    }
    all.push_back(file);
  }
}

Files imports_of(const pb::FileDescriptor& file) {
  Files imports;
  for (int index = 0; index < file.dependency_count(); ++index) {
    imports.push_back(file.dependency(index));
  }
  return imports;
}

void add_used(Files& used, const pb::Descriptor& message) {
  for (int index = 0; index < message.field_count(); ++index) {
    const pb::FieldDescriptor& field = *message.field(index);
    if (field.message_type() != nullptr) {
      add_once(used, field.message_type()->file());
    } else if (field.enum_type() != nullptr) {
      add_once(used, field.enum_type()->file());
    }
  }
  for (int index = 0; index < message.nested_type_count(); ++index) {
    add_used(used, *message.nested_type(index));
  }
}

// Not a file that is imported only for its options, such as google/api/annotations.proto.
Files used_by(const pb::FileDescriptor& file) {
  Files used;
  for (int index = 0; index < file.public_dependency_count(); ++index) {
    used.push_back(file.public_dependency(index));
  }
  for (int index = 0; index < file.message_type_count(); ++index) {
    add_used(used, *file.message_type(index));
  }
  for (int service = 0; service < file.service_count(); ++service) {
    for (int index = 0; index < file.service(service)->method_count(); ++index) {
      add_once(used, file.service(service)->method(index)->input_type()->file());
      add_once(used, file.service(service)->method(index)->output_type()->file());
    }
  }
  std::erase(used, &file);
  return used;
}

void drop_extensions(pb::DescriptorProto& message) {
  message.clear_extension();
  for (pb::DescriptorProto& nested : *message.mutable_nested_type()) {
    drop_extensions(nested);
  }
}

// Extensions are the one thing that the lite runtime does keep in a process-wide table.
pb::FileDescriptorProto pruned(const pb::FileDescriptor& file) {
  pb::FileDescriptorProto copy;
  file.CopyTo(&copy);
  file.CopySourceCodeInfoTo(&copy);
  copy.clear_service();
  copy.clear_extension();
  for (pb::DescriptorProto& message : *copy.mutable_message_type()) {
    drop_extensions(message);
  }
  copy.mutable_options()->set_optimize_for(pb::FileOptions::LITE_RUNTIME);
  copy.clear_dependency();
  copy.clear_weak_dependency();
  copy.clear_public_dependency();
  for (const pb::FileDescriptor* used : used_by(file)) {
    copy.add_dependency(used->name());
  }
  return copy;
}

/// Passes headers on, and gathers the sources into one.
class Gatherer final : public pb::compiler::GeneratorContext {
 public:
  explicit Gatherer(GeneratorContext& outer) : outer_(outer) {}

  pb::io::ZeroCopyOutputStream* Open(const std::string& name) override {
    return name.ends_with(".cc") ? new pb::io::StringOutputStream(&source) : outer_.Open(name);
  }

  std::string source;

 private:
  GeneratorContext& outer_;
};

}  // namespace

Files with_imports(const Files& files) {
  Files all;
  for (const pb::FileDescriptor* file : files) {
    add_after_needs(all, file, imports_of);
  }
  return all;
}

std::string generate_messages(const Files& files, pb::compiler::GeneratorContext& context) {
  Files all;
  for (const pb::FileDescriptor* file : files) {
    add_after_needs(all, file, used_by);
  }
  pb::DescriptorPool pool;
  Gatherer gatherer(context);
  for (const pb::FileDescriptor* file : all) {
    const pb::FileDescriptor* lite = pool.BuildFile(pruned(*file));
    std::string problem = "it cannot be used with protobuf's lite runtime";
    if (lite == nullptr ||
        !pb::compiler::cpp::CppGenerator().Generate(lite, "lite", &gatherer, &problem)) {
      throw std::runtime_error(file->name() + ": " + problem);
    }
  }
  return std::move(gatherer.source);
}

}  // namespace gyre::grpc::plugin
