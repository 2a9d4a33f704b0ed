// The numbers are those of the fields in google/protobuf/descriptor.proto.

#include "grpc/catalogue.hpp"

#include <algorithm>

#include "grpc/wire.hpp"

namespace gyre::grpc {
namespace {

std::vector<wire::Field> fields_of(std::string_view descriptor) {
  return wire::read(descriptor).value();
}

template <class Map, class Key>
const Catalogue::File* find_in(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : nullptr;
}

}  // namespace

Catalogue::Catalogue(std::string_view file_set) {
  for (const wire::Field& each : fields_of(file_set)) {
    const std::vector<wire::Field> fields = fields_of(each.bytes);
    File& file = files_[wire::last(fields, 1).bytes] = {each.bytes};
    for (const wire::Field& field : fields) {
      if (field.number == 3) {
        file.imports.push_back(field.bytes);
      }
    }
    add_members(file, Part::file, each.bytes, std::string(wire::last(fields, 2).bytes));
  }
}

void Catalogue::add_members(const File& file, Part part, std::string_view bytes,
                            const std::string& scope) {
  static const std::map<std::pair<Part, std::uint64_t>, Part> members = {
      {{Part::file, 4}, Part::message},  {{Part::file, 5}, Part::other},
      {{Part::file, 6}, Part::service},  {{Part::file, 7}, Part::extension},
      {{Part::message, 2}, Part::other}, {{Part::message, 3}, Part::message},
      {{Part::message, 4}, Part::other}, {{Part::message, 6}, Part::extension},
      {{Part::service, 2}, Part::other},
  };
  for (const wire::Field& field : fields_of(bytes)) {
    const auto member = members.find({part, field.number});
    if (member == members.end()) {
      continue;
    }
    const std::vector<wire::Field> own = fields_of(field.bytes);
    const std::string name = (scope + (scope.empty() ? "" : ".")).append(wire::last(own, 1).bytes);
    symbols_.emplace(name, &file);
    if (member->second == Part::extension) {
      // The name of what it extends starts with a dot.
      extensions_[{wire::last(own, 2).bytes.substr(1), wire::last(own, 3).integer}] = &file;
    }
    add_members(file, member->second, field.bytes, name);
  }
}

const Catalogue::File* Catalogue::named(std::string_view name) const {
  const auto found = files_.find(name);
  return found != files_.end() ? &found->second : nullptr;
}

const Catalogue::File* Catalogue::declaring(std::string_view symbol) const {
  return find_in(symbols_, symbol);
}

const Catalogue::File* Catalogue::extending(std::string_view type, std::uint64_t number) const {
  return find_in(extensions_, std::pair(type, number));
}

std::vector<std::uint64_t> Catalogue::extensions_of(std::string_view type) const {
  std::vector<std::uint64_t> numbers;
  for (const auto& [key, file] : extensions_) {
    if (key.first == type) {
      numbers.push_back(key.second);
    }
  }
  return numbers;
}

std::vector<const Catalogue::File*> Catalogue::with_imports(const File& file) const {
  std::vector<const File*> all{&file};
  for (std::size_t index = 0; index < all.size(); ++index) {
    for (const std::string_view name : all[index]->imports) {
      if (const File* needed = named(name); std::ranges::find(all, needed) == all.end()) {
        all.push_back(needed);
      }
    }
  }
  return all;
}

}  // namespace gyre::grpc
