// By NumPy's description of the format, in numpy.lib.format.

#include "tool/npy.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <regex>

#include "tool/progress.hpp"

namespace recommend {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

class Array {
 public:
  explicit Array(const std::string& path) : path_(path), file_(path, std::ios::binary) {
    const std::string start = read(magic.size() + 2);
    std::uint32_t size = 0;
    read(start[magic.size()] == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&size), sizeof size);
    const std::string header = read(std::min(size, 4096U));
    std::smatch type;
    std::smatch shape;
    if (!std::regex_search(header, type, std::regex(R"('descr': *'([<>|])([fiuSU])(\d{1,4})')"))) {
      fail("it holds neither numbers nor text; save a plain array, not objects or records");
    }
    if (!std::regex_search(header, shape, std::regex(R"('shape': *\((\d{1,9}), *(\d{0,6})\))"))) {
      fail("it has neither one dimension nor two");
    }
    kind = type.str(2).front();
    width = std::stoul(type[3]) * (kind == 'U' ? 4 : 1);
    is_big_endian_ = type[1] == ">";
    is_by_column = header.contains("'fortran_order': True");
    rows = std::stoul(shape[1]);
    columns = shape.length(2) > 0 ? std::stoul(shape[2]) : 1;
    if (rows * columns == 0 || width == 0 ||
        std::filesystem::file_size(path) / width < rows * columns) {
      fail("it is empty, or cut short");
    }
  }

  template <class T>
  T take() {
    std::array<char, sizeof(T)> bytes{};
    if (file_.rdbuf()->sgetn(bytes.data(), sizeof(T)) != sizeof(T)) {
      fail("it is cut short");
    }
    if (is_big_endian_) {
      std::ranges::reverse(bytes);
    }
    return std::bit_cast<T>(bytes);
  }

  std::string read(std::size_t count) {
    std::string bytes(count, '\0');
    if (!file_.read(bytes.data(), static_cast<std::streamsize>(count))) {
      fail("it is cut short");
    }
    return bytes;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw std::runtime_error(fmt::format("{}: {}", path_, problem));
  }

  char kind;
  std::size_t width;
  std::size_t rows;
  std::size_t columns;
  bool is_by_column;

 private:
  std::string path_;
  std::ifstream file_;
  bool is_big_endian_;
};

std::string take_id(Array& array) {
  if (array.kind == 'i' || array.kind == 'u') {
    if (array.width == 8) {
      return array.kind == 'i' ? std::to_string(array.take<std::int64_t>())
                               : std::to_string(array.take<std::uint64_t>());
    }
    if (array.width == 4) {
      return array.kind == 'i' ? std::to_string(array.take<std::int32_t>())
                               : std::to_string(array.take<std::uint32_t>());
    }
  } else if (array.kind == 'S') {
    const std::string padded = array.read(array.width);
    const std::string text = padded.substr(0, padded.find('\0'));
    if (simdjson::validate_utf8(text)) {
      return text;
    }
  } else if (array.kind == 'U') {
    std::u32string padded(array.width / 4, U'\0');
    std::ranges::generate(padded, [&] { return array.take<char32_t>(); });
    return std::filesystem::path(padded.substr(0, padded.find(U'\0'))).string();
  }
  array.fail("ids have to be integers of 32 or 64 bits, or UTF-8 text");
}

}  // namespace

bool is_npy(const std::string& path) {
  std::string start(magic.size(), '\0');
  return std::filesystem::is_regular_file(path) &&
         std::ifstream(path).read(start.data(), magic.size()) && start == magic;
}

std::vector<float> read_npy_floats(const std::string& path, std::size_t& columns) {
  Array array(path);
  if (array.kind != 'f' || (array.width != 4 && array.width != 8) || array.columns == 1) {
    array.fail("factors have to be float32 or float64, in two dimensions");
  }
  columns = array.columns;
  std::vector<float> values(array.rows * columns);
  Progress progress(path, values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    const std::size_t place =
        array.is_by_column ? (index % array.rows * columns) + (index / array.rows) : index;
    values[place] =
        array.width == 4 ? array.take<float>() : static_cast<float>(array.take<double>());
    if (!std::isfinite(values[place])) {
      array.fail(
          fmt::format("row {}, counting from 0, has a number that is not finite", place / columns));
    }
    if (index % 65'536 == 0) {
      progress.reach(index);
    }
  }
  return values;
}

std::vector<std::string> read_npy_ids(const std::string& path) {
  Array array(path);
  if (array.columns != 1) {
    array.fail("ids have to be in one column");
  }
  std::vector<std::string> ids(array.rows);
  std::ranges::generate(ids, [&] { return take_id(array); });
  return ids;
}

void write_npy(const std::string& path, std::span<const float> values, std::size_t columns) {
  const std::string description =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}",
                  values.size() / columns, columns);
  // With the ten bytes before it, the header fills 128.
  constexpr char header_size = 118;
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << magic << '\1' << '\0' << header_size << '\0'
       << fmt::format("{:<{}}\n", description, header_size - 1);
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size_bytes()));
  file.close();
}

}  // namespace recommend
