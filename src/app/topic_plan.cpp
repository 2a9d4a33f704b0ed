#include "app/topic_plan.hpp"

#include <fmt/compile.h>

#include <charconv>
#include <cstring>

#include "reflect/wording.hpp"

namespace gyre {
namespace {

struct BulletinHead {
  std::uint64_t number;
  std::uint32_t epoch;
  std::uint16_t key_size;
  std::uint8_t kind;
  std::uint8_t form;
};

template <class Number>
bool read_number(std::string_view text, Number& number, int base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end();
}

}  // namespace

std::optional<Cursor> Cursor::parse(std::string_view text) {
  Cursor cursor;
  const bool is_valid = read_number(reflect::take_until(text, '-'), cursor.epoch, 16) &&
                        read_number(text, cursor.number, 10);
  return is_valid ? std::optional(cursor) : std::nullopt;
}

std::string Cursor::to_text() const {
  return fmt::format(FMT_COMPILE("{:x}-{}"), epoch, number);
}

Buffer Bulletin::write() const {
  const BulletinHead head{cursor.number, cursor.epoch, static_cast<std::uint16_t>(key.size()),
                          std::to_underlying(kind), static_cast<std::uint8_t>(form)};
  Buffer bytes;
  bytes.prepare(sizeof head + key.size() + body.size());
  bytes.append({reinterpret_cast<const char*>(&head), sizeof head});
  bytes.append(key);
  bytes.append(body);
  return bytes;
}

std::optional<Bulletin> Bulletin::read(std::string_view bytes) {
  BulletinHead head{};
  if (bytes.copy(reinterpret_cast<char*>(&head), sizeof head) < sizeof head ||
      bytes.size() < sizeof head + head.key_size) {
    return std::nullopt;
  }
  return Bulletin{static_cast<Kind>(head.kind),
                  static_cast<detail::Post::Form>(head.form),
                  {head.epoch, head.number},
                  bytes.substr(sizeof head, head.key_size),
                  bytes.substr(sizeof head + head.key_size)};
}

}  // namespace gyre
