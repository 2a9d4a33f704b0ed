#include "grpc/wire.hpp"

#include <bit>

namespace gyre::grpc::wire {
namespace {

enum Type { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

std::optional<std::uint64_t> take_varint(std::string_view& rest) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest.front());
    rest.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) {
      return value;
    }
  }
  return std::nullopt;
}

std::string varint_of(std::uint64_t value) {
  std::string out;
  for (; value >= 0x80; value >>= 7) {
    out += static_cast<char>(value | 0x80);
  }
  return out + static_cast<char>(value);
}

std::optional<Field> take_field(std::string_view& rest) {
  const std::optional<std::uint64_t> tag = take_varint(rest);
  if (!tag) {
    return std::nullopt;
  }
  const std::uint64_t type = *tag & 7;
  std::optional<std::uint64_t> value;
  if (type == varint || type == delimited) {
    value = take_varint(rest);
  } else if (type == fixed64 || type == fixed32) {
    value = type == fixed64 ? 8 : 4;
  }
  if (!value || (type != varint && *value > rest.size())) {
    return std::nullopt;
  }
  if (type == varint) {
    return Field{.number = *tag >> 3, .integer = *value};
  }
  const std::string_view content = rest.substr(0, *value);
  rest.remove_prefix(*value);
  return Field{.number = *tag >> 3, .bytes = type == delimited ? content : std::string_view()};
}

}  // namespace

std::optional<std::vector<Field>> read(std::string_view message) {
  std::vector<Field> fields;
  while (!message.empty()) {
    const std::optional<Field> field = take_field(message);
    if (!field) {
      return std::nullopt;
    }
    fields.push_back(*field);
  }
  return fields;
}

Field last(const std::vector<Field>& fields, std::uint64_t number) {
  Field found{number};
  for (const Field& field : fields) {
    found = field.number == number ? field : found;
  }
  return found;
}

std::string integer(std::uint64_t number, std::uint64_t value) {
  return varint_of((number << 3) | varint) + varint_of(value);
}

std::string fixed(std::uint64_t number, std::uint64_t value) {
  static_assert(std::endian::native == std::endian::little);
  return varint_of((number << 3) | fixed64).append(reinterpret_cast<char*>(&value), sizeof value);
}

std::string bytes(std::uint64_t number, std::string_view value) {
  return (varint_of((number << 3) | delimited) + varint_of(value.size())).append(value);
}

detail::Outgoing outgoing(const std::string& message) {
  return {&message, message.size(), [](const void* erased, char* out) {
            static_cast<const std::string*>(erased)->copy(out, std::string::npos);
          }};
}

detail::Incoming incoming(std::string& message) {
  return {&message, [](void* erased, std::string_view content) {
            static_cast<std::string*>(erased)->assign(content);
            return read(content).has_value();
          }};
}

}  // namespace gyre::grpc::wire
