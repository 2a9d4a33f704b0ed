// Reads RESP that a Scanner has passed, and writes its parts.
#pragma once

#include <gyre/redis/command.hpp>
#include <gyre/redis/stages.hpp>

namespace gyre::redis {

/// A scalar, or the head of an aggregate.
struct Element {
  bool is_aggregate() const { return kind >= Value::Kind::array; }

  Value::Kind kind = Value::Kind::null;
  std::string_view text = {};
  /// For an aggregate, how many elements follow, counting a map's keys and values alike.
  std::int64_t number = 0;
};

class Reader {
 public:
  explicit Reader(std::string_view scanned) : rest_(scanned) {}

  bool is_at_end() const { return rest_.empty(); }

  /// Attributes are passed over.
  Element next();
  Element peek() const { return Reader(*this).next(); }
  void skip();
  Value read_value();

  /// Whether each element of a list is a value that was stored, and never half of a pair.
  bool has_whole_values = false;

 private:
  std::string_view rest_;
};

void write_head(char type, std::int64_t number, Buffer& out);
void write_string(std::string_view text, Buffer& out);
void write_command(const Command& command, Buffer& out);

}  // namespace gyre::redis
