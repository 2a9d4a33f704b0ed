// Generates NAME.gyre.hpp: for each service, its methods as constants, and a Client.
#pragma once

#include <google/protobuf/descriptor.h>

#include <string>

namespace gyre::grpc::plugin {

/// The file's name without ".proto".
std::string stem_of(const google::protobuf::FileDescriptor& file);

/// `schema` names the variable, in the namespace gyre::grpc::schemas, that has the descriptors.
std::string generate_services(const google::protobuf::FileDescriptor& file,
                              const std::string& schema);

}  // namespace gyre::grpc::plugin
