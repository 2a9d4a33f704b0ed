// Structured logs on standard error: `log::info("listening", {{"address", text}, {"workers", 4}})`.
//
// Any thread may log, and none waits for standard error. Lines pass through a bounded queue to a
// writer thread; those that do not fit are dropped, and their count is logged later. No text can
// forge a line or drive a terminal, and a line is cut short at 16 KiB.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include <gyre/core/time.hpp>

namespace gyre::log {

enum class Level { debug, info, warning, error };

enum class Format {
  auto_,  ///< Text on a terminal, and JSON anywhere else.
  text,
  json,  ///< An object per line: time, level, message, process, pid, trace_id, then the fields.
};

struct Options {
  Level level = Level::info;
  Format format = Format::auto_;
};

/// Views its key and text, so it lasts only for the call that it is made for. In JSON, a key that
/// every line has already, such as "pid", is written as "field_pid".
struct Field {
  enum class Kind : std::uint8_t { text, boolean, integer, natural, floating, duration, lines };

  Field(std::string_view name, std::string_view value) : key(name), kind(Kind::text), text(value) {}
  Field(std::string_view name, const char* value)
      : Field(name, std::string_view(value != nullptr ? value : "")) {}
  Field(std::string_view name, Duration value) : key(name), kind(Kind::duration), duration(value) {}

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Field(std::string_view name, Number value) : key(name) {
    if constexpr (std::is_same_v<Number, bool>) {
      kind = Kind::boolean;
      boolean = value;
    } else if constexpr (std::is_floating_point_v<Number>) {
      kind = Kind::floating;
      floating = static_cast<double>(value);
    } else if constexpr (std::is_signed_v<Number>) {
      kind = Kind::integer;
      integer = value;
    } else {
      kind = Kind::natural;
      natural = value;
    }
  }

  /// A list in JSON, and indented lines under the entry in text. It is left out if there are none.
  static Field lines(std::string_view name, std::string_view text) {
    Field field(name, text);
    field.kind = Kind::lines;
    return field;
  }

  std::string_view key;
  Kind kind;
  union {
    std::string_view text;
    bool boolean;
    std::int64_t integer;
    std::uint64_t natural;
    double floating;
    Duration duration;
  };
};

void debug(std::string_view message, std::initializer_list<Field> fields = {});
void info(std::string_view message, std::initializer_list<Field> fields = {});
void warning(std::string_view message, std::initializer_list<Field> fields = {});
void error(std::string_view message, std::initializer_list<Field> fields = {});

/// Applies to the whole process, whose lines then carry `process_name`.
void configure(const Options& options, std::string_view process_name);

bool enabled(Level level);

/// Blocks until the lines logged so far are written, or the time is up. A normal exit does this
/// briefly; `exec`, `_exit` and `abort` do not.
void flush(Duration at_most);

}  // namespace gyre::log
