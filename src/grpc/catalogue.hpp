// A set of .proto files, by their names and by what they declare. It keeps views of their
// descriptors.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gyre::grpc {

class Catalogue {
 public:
  struct File {
    /// A serialised FileDescriptorProto.
    std::string_view descriptor;
    std::vector<std::string_view> imports;
  };

  /// Takes a serialised FileDescriptorSet.
  explicit Catalogue(std::string_view file_set);
  Catalogue(const Catalogue&) = delete;

  // Each gives null if there is none.
  const File* named(std::string_view name) const;
  const File* declaring(std::string_view symbol) const;
  const File* extending(std::string_view type, std::uint64_t number) const;

  std::vector<std::uint64_t> extensions_of(std::string_view type) const;
  /// The file, and then all that it needs.
  std::vector<const File*> with_imports(const File& file) const;

 private:
  enum class Part { file, message, service, extension, other };

  void add_members(const File& file, Part part, std::string_view bytes, const std::string& scope);

  std::map<std::string_view, File> files_;
  std::map<std::string, const File*, std::less<>> symbols_;
  std::map<std::pair<std::string_view, std::uint64_t>, const File*> extensions_;
};

}  // namespace gyre::grpc
