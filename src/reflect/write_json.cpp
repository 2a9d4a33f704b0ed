#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include <gyre/reflect/json.hpp>

#include "reflect/access.hpp"
#include "reflect/base64.hpp"
#include "reflect/json_string.hpp"
#include "reflect/quantity.hpp"
#include "reflect/state.hpp"
#include "reflect/timestamp.hpp"
#include "reflect/trail.hpp"

namespace gyre::reflect {
namespace {

constexpr std::size_t longest_number = 32;

[[noreturn]] void refuse(const Trail& trail, std::string_view what) {
  trail.fail(Code::internal, fmt::format("cannot write {} as JSON", what));
}

char* format_integer(char* cursor, Wide number) {
  char* limit = cursor + longest_number;
  return number < 0 ? std::to_chars(cursor, limit, static_cast<std::int64_t>(number)).ptr
                    : std::to_chars(cursor, limit, static_cast<std::uint64_t>(number)).ptr;
}

std::string_view name_of(const Type& enumeration, const void* value, const Trail& trail) {
  const Wide number = load_integer(*enumeration.element, value);
  for (const Enumerator& enumerator : enumeration.enumerators()) {
    if (enumerator.value == number) {
      return enumerator.name;
    }
  }
  refuse(trail, fmt::format("{}, which is no enumerator of {} from {} to {},", number,
                            enumeration.name, lowest_enumerator, highest_enumerator));
}

class Writer {
 public:
  Writer(Buffer& out, bool is_state) : out_(out), is_state_(is_state) {}

  void write(const Type& type, const void* value, const Trail& trail) {
    if (is_state_ && type.is_scalar()) [[unlikely]] {
      write_losslessly(type, value, [&] { write_plainly(type, value, trail); });
    } else {
      write_plainly(type, value, trail);
    }
  }

 private:
  [[gnu::noinline]] void write_losslessly(const Type& type, const void* value,
                                          const auto& plainly) {
    const std::size_t size_before = out_.size();
    const std::string_view bytes =
        is_string(type) ? load_string(type, value)
                        : std::string_view(static_cast<const char*>(value), type.size);
    try {
      if (!is_string(type) || type.kind == Kind::bytes || !bytes.starts_with('\0')) {
        plainly();
        return;
      }
    } catch (const Error&) {
      out_.truncate(size_before);
    }
    out_.append(R"("\u0000)");
    for (const char byte : bytes) {
      out_.commit(
          fmt::format_to(out_.prepare(2), FMT_COMPILE("{:02x}"), static_cast<unsigned char>(byte)));
    }
    out_.push_back('"');
  }

  void write_plainly(const Type& type, const void* value, const Trail& trail) {
    switch (type.kind) {
      case Kind::boolean:
        return *static_cast<const bool*>(value) ? out_.append("true") : out_.append("false");
      case Kind::signed_integer:
      case Kind::unsigned_integer:
        return write_integer(load_integer(type, value));
      case Kind::byte_size:
        return write_integer(static_cast<const ByteSize*>(value)->bytes);
      case Kind::floating:
        return type.size == sizeof(float) ? write_floating(load_as<float>(value), trail)
                                          : write_floating(load_as<double>(value), trail);
      case Kind::enumeration:
        return write_string(name_of(type, value, trail), trail);
      case Kind::string:
      case Kind::path:
        return write_string(load_string(type, value), trail);
      case Kind::bytes:
        return write_string(encode_base64(load_string(type, value)), trail);
      case Kind::secret:
        refuse(trail, "a Secret");
      case Kind::duration:
      case Kind::time_point:
        return write_time(type, value, trail);
      case Kind::optional:
        if (const void* held = type.extent(value).data) {
          return write(*type.element, held, trail);
        }
        return out_.append("null");
      case Kind::sequence:
      case Kind::array:
        return write_elements(type, value, trail);
      case Kind::map:
        return write_map(type, value, trail);
      case Kind::tuple:
        return write_tuple(type, value, trail);
      case Kind::record:
        return write_record(type, value, trail);
      case Kind::converted:
        return type.save(value, [&](const void* /*key*/, const void* saved) {
          write(*type.element, saved, trail);
        });
    }
  }

  void write_integer(Wide number) {
    out_.commit(format_integer(out_.prepare(longest_number), number));
  }

  // Unlike to_chars, fmt gives a huge number an exponent, without which it would be read back as
  // an integer that is out of range.
  [[gnu::noinline]] void write_floating(auto number, const Trail& trail) {
    if (!std::isfinite(number)) {
      refuse(trail, "NaN or infinity");
    }
    out_.commit(fmt::format_to(out_.prepare(longest_number), FMT_COMPILE("{}"), number));
  }

  void write_string(std::string_view text, const Trail& trail) {
    if (!write_json_string(text, out_)) {
      refuse(trail, "invalid UTF-8");
    }
  }

  [[gnu::noinline]] void write_time(const Type& type, const void* value, const Trail& trail) {
    const bool is_duration = type.kind == Kind::duration;
    const std::optional<std::string> text =
        is_duration
            ? format_duration(type, value)
            : format_timestamp(load_integer(*type.element, value) * type.nanoseconds_per_tick);
    if (!text) {
      refuse(trail, is_duration ? "NaN or infinity" : "a time outside the years 0 to 9999");
    }
    write_string(*text, trail);
  }

  void open(char bracket, const Trail& trail) {
    if (++depth_ > deepest_json) {
      refuse(trail, fmt::format("a value nested more than {} deep", deepest_json));
    }
    out_.push_back(bracket);
  }

  void close(char bracket) {
    --depth_;
    out_.push_back(bracket);
  }

  void separate(std::size_t index) {
    if (index > 0) {
      out_.push_back(',');
    }
  }

  void write_elements(const Type& type, const void* container, const Trail& trail) {
    open('[', trail);
    std::size_t index = 0;
    for_each_element(type, container, [&](const void* /*key*/, const void* element) {
      separate(index);
      write(*type.element, element, trail.element(index++));
    });
    close(']');
  }

  void write_tuple(const Type& type, const void* tuple, const Trail& trail) {
    open('[', trail);
    std::size_t index = 0;
    for (const Field& field : type.fields()) {
      separate(index);
      write(*field.type, field.in(tuple), trail.element(index++));
    }
    close(']');
  }

  void write_map(const Type& type, const void* map, const Trail& trail) {
    open('{', trail);
    std::size_t index = 0;
    type.each(map, [&](const void* key, const void* value) {
      char digits[longest_number];
      std::string_view name;
      const auto write_key = [&] {
        if (type.key->kind == Kind::string) {
          name = load_string(*type.key, key);
        } else if (type.key->kind == Kind::enumeration) {
          name = name_of(*type.key, key, trail);
        } else {
          name = {digits, format_integer(digits, load_integer(*type.key, key))};
        }
        write_string(name, trail.member(name));
      };
      separate(index++);
      if (is_state_) {
        write_losslessly(*type.key, key, write_key);
      } else {
        write_key();
      }
      out_.push_back(':');
      write(*type.element, value, trail.member(name));
    });
    close('}');
  }

  void write_record(const Type& type, const void* object, const Trail& trail) {
    open('{', trail);
    std::size_t index = 0;
    for (const Field& field : type.fields()) {
      if (field.type->is_absent != nullptr && field.type->is_absent(field.in(object)))
          [[unlikely]] {
        continue;
      }
      separate(index++);
      // An identifier needs no escaping.
      char* cursor = out_.prepare(field.name.size() + 3);
      *cursor++ = '"';
      cursor = std::copy(field.name.begin(), field.name.end(), cursor);
      *cursor++ = '"';
      *cursor++ = ':';
      out_.commit(cursor);
      write(*field.type, field.in(object), trail.member(field.name));
    }
    close('}');
  }

  Buffer& out_;
  bool is_state_;
  std::size_t depth_ = 0;
};

}  // namespace

void write_json(const Type& type, const void* value, Buffer& out) {
  const std::size_t size_before = out.size();
  try {
    Writer(out, false).write(type, value, Trail());
  } catch (...) {
    out.truncate(size_before);
    throw;
  }
}

void write_state(const Type& type, const void* value, Buffer& out, std::string_view unknown) {
  Writer(out, true).write(type, value, Trail());
  if (!unknown.empty()) {
    out.truncate(out.size() - 1);
    out.append(out.view().ends_with('{') ? "" : ",");
    out.append(unknown);
    out.push_back('}');
  }
}

}  // namespace gyre::reflect
