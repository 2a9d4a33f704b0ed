// Values one after another in one piece of memory: a statement's arguments, or its rows.
// It uses nothing of its thread's, so it may be filled on another.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace gyre::sql {

struct Cell {
  enum class Kind : char {
    null,
    integer,
    real,
    text,
    bytes,
    time,     ///< "2024-05-01 12:00:00.250", in UTC.
    decimal,  ///< An integer too large for 64 bits with a sign.
  };

  Kind kind = Kind::null;
  std::int64_t integer = 0;
  double real = 0;
  /// In Cells, a zero byte follows it.
  std::string_view text = {};
};

class Cells {
 public:
  void add_null() { put(Cell::Kind::null, std::uint64_t{0}); }
  void add(std::int64_t number) { put(Cell::Kind::integer, number); }
  void add(double number) { put(Cell::Kind::real, number); }
  void add(Cell::Kind kind, std::string_view text) {
    put(kind, std::uint64_t{text.size()});
    bytes_.append(text).push_back('\0');
  }

  /// In bytes.
  std::size_t size() const { return bytes_.size(); }
  void clear() { bytes_.clear(); }

  /// The cell at `offset`, which moves on to the next.
  Cell read(std::size_t& offset) const {
    Cell cell{static_cast<Cell::Kind>(bytes_[offset])};
    std::memcpy(&cell.integer, &bytes_[offset + 1], sizeof cell.integer);
    std::memcpy(&cell.real, &cell.integer, sizeof cell.real);
    offset += 1 + sizeof cell.integer;
    if (cell.kind >= Cell::Kind::text) {
      cell.text = {&bytes_[offset], static_cast<std::size_t>(cell.integer)};
      offset += cell.text.size() + 1;
    }
    return cell;
  }

 private:
  template <class Word>
  void put(Cell::Kind kind, Word word) {
    char head[1 + sizeof word] = {static_cast<char>(kind)};
    std::memcpy(head + 1, &word, sizeof word);
    bytes_.append(head, sizeof head);
  }

  std::string bytes_;
};

}  // namespace gyre::sql
