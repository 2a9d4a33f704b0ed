// Generates message classes that a module can carry: on protobuf's lite runtime, which has no
// process-wide table of types, so that two versions of one type can be loaded at once.
#pragma once

#include <google/protobuf/compiler/code_generator.h>
#include <google/protobuf/descriptor.h>

#include <string>
#include <vector>

namespace gyre::grpc::plugin {

using Files = std::vector<const google::protobuf::FileDescriptor*>;

/// The files and all that they import, each after its imports.
Files with_imports(const Files& files);

/// Writes NAME.pb.h for the files, and for those that have types which they use. Gives the source
/// for them all. Throws if one is at fault.
std::string generate_messages(const Files& files,
                              google::protobuf::compiler::GeneratorContext& context);

}  // namespace gyre::grpc::plugin
