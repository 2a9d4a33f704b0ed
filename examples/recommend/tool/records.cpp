#include "tool/records.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "tool/progress.hpp"
#include "tool/splitter.hpp"

namespace recommend {
namespace {

namespace fs = std::filesystem;
using Fields = std::vector<std::string>;
using Take = std::function<void(const Record&)>;

// How far down a header may be, below titles and notes.
constexpr std::size_t most_lines_above = 20;

bool is_blank(const Fields& fields) {
  return std::ranges::all_of(fields, &std::string::empty);
}

std::optional<std::size_t> column_called(const Layout& layout, std::string_view spelling) {
  std::string name;
  for (const unsigned char byte : spelling) {
    name += std::isalnum(byte) != 0 ? std::string(1, static_cast<char>(std::tolower(byte))) : "";
  }
  for (std::size_t index = 0; index < layout.columns.size(); ++index) {
    if (std::ranges::count(layout.columns[index].names, name) > 0) {
      return index;
    }
  }
  return std::nullopt;
}

class Lines {
 public:
  Lines(const std::string& path, Record& record)
      : file_(path, std::ios::binary), record_(record), progress_(path, size_of(path)) {
    if (!file_) {
      throw std::runtime_error(fmt::format("{}: {}", path, std::strerror(errno)));
    }
  }

  /// A line that was looked at is given again.
  bool next(std::string& line) {
    if (record_.line < opening_.size()) {
      line = opening_[record_.line++];
      return true;
    }
    return read(line, ++record_.line);
  }

  const std::vector<std::string>& opening() {
    for (std::string line; opening_.size() < most_lines_above && read(line, opening_.size() + 1);) {
      opening_.push_back(line);
    }
    return opening_;
  }

 private:
  static std::size_t size_of(const std::string& path) {
    return fs::is_regular_file(path) ? fs::file_size(path) : 0;
  }

  bool read(std::string& line, std::size_t number) {
    if (taken_ >= unread_.size()) {
      if (!std::getline(file_, unread_)) {
        return false;
      }
      unread_.erase(unread_.find_last_not_of('\r') + 1);
      taken_ = 0;
    }
    // A carriage return alone ends a line too.
    line = unread_.substr(taken_, unread_.find('\r', taken_) - taken_);
    taken_ += line.size() + 1;
    progress_.reach(done_ += line.size() + 1);
    if (!simdjson::validate_utf8(line) || line.contains('\0')) {
      record_.line = number;
      record_.fail("this is not UTF-8 text; save the file as UTF-8");
    }
    line.erase(0, number == 1 && line.starts_with("\xef\xbb\xbf") ? 3 : 0);
    return true;
  }

  std::ifstream file_;
  Record& record_;
  std::vector<std::string> opening_;
  Progress progress_;
  std::size_t done_ = 0;
  std::string unread_;
  std::size_t taken_ = 0;
};

// An array's elements are kept apart by "|", as in MovieLens.
std::string text_of(simdjson::dom::element value) {
  if (value.is_array()) {
    std::string joined;
    const simdjson::dom::array elements = value.get_array();
    for (const simdjson::dom::element element : elements) {
      joined += (joined.empty() ? "" : "|") + text_of(element);
    }
    return joined;
  }
  // Spark writes a dense vector as {"type": 1, "values": [...]}.
  if (simdjson::dom::element values; value["values"].get(values) == simdjson::SUCCESS &&
                                     value["indices"].error() != simdjson::SUCCESS) {
    return text_of(values);
  }
  if (value.is_string()) {
    return std::string(value.get_string().value());
  }
  return value.is_null() ? "" : simdjson::minify(value);
}

void read_json_lines(Lines& lines, Record& record, const Layout& layout, const Take& take) {
  simdjson::dom::parser parser;
  record.has_header = true;
  for (std::string line; lines.next(line);) {
    if (trimmed(line).empty()) {
      continue;
    }
    simdjson::dom::object object;
    if (const auto problem = parser.parse(line).get(object); problem != simdjson::SUCCESS) {
      record.fail(
          fmt::format("expected a JSON object on each line: {}", simdjson::error_message(problem)));
    }
    record.fields.clear();
    record.places.assign(layout.columns.size(), std::nullopt);
    for (const auto [name, value] : object) {
      if (const std::optional<std::size_t> column = column_called(layout, name)) {
        record.places[*column] = record.fields.size();
        record.fields.push_back(text_of(value));
      }
    }
    take(record);
  }
}

bool take_as_header(const Fields& fields, const Layout& layout, Record& record) {
  record.places.assign(layout.columns.size(), std::nullopt);
  for (std::size_t place = fields.size(); place-- > 0;) {
    if (const std::optional<std::size_t> column = column_called(layout, fields[place])) {
      record.places[*column] = place;
    }
  }
  bool is_header = fields.size() > 1 &&
                   std::ranges::any_of(record.places, [](auto place) { return place.has_value(); });
  for (std::size_t column = 0; column < layout.columns.size(); ++column) {
    is_header = is_header && (record.places[column] || !layout.columns[column].is_required);
  }
  return is_header;
}

void check_headings(const Layout& layout, Record& record, std::size_t index) {
  for (std::size_t place = 0; place < record.headings.size(); ++place) {
    const auto column = column_called(layout, record.headings[place]);
    if (const std::size_t first = column ? record.places[*column].value_or(place) : place;
        first != place && !layout.columns[*column].may_repeat) {
      record.line = index + 1;
      record.fail(fmt::format("both {:?} and {:?} could be the {}; rename one",
                              record.headings[first], record.headings[place],
                              layout.columns[*column].names.front()));
    }
  }
}

// As pandas heads the columns of an array.
bool is_numbering(Fields fields) {
  std::erase(fields, "");
  std::size_t next = 0;
  return std::ranges::all_of(fields, [&](auto& field) { return field == std::to_string(next++); });
}

// Such a line may be data, or a header in unknown words, and so cannot be passed over.
bool has_row_above(std::span<const std::string> above, char separator, std::size_t width) {
  return std::ranges::any_of(above, [&](const std::string& line) {
    const Fields fields = Splitter::split(line, separator);
    return fields.size() == width && !fields[1 % width].empty() && !is_numbering(fields);
  });
}

struct Dialect {
  char separator;
  std::size_t first_line;
  std::size_t width;
};

Dialect find_dialect(Lines& lines, Record& record, const Layout& layout) {
  const std::vector<std::string>& opening = lines.opening();
  for (std::size_t index = 0; index < opening.size(); ++index) {
    for (const char separator : {'\t', ';', ',', '|', ':', ' '}) {
      const Fields fields = Splitter::split(opening[index], separator);
      if (!is_blank(fields) && layout.is_data(fields) &&
          !has_row_above(std::span(opening).first(index), separator, fields.size())) {
        record.places.clear();
        for (std::size_t place = 0; place < layout.columns.size(); ++place) {
          record.places.emplace_back(place);
        }
        return {separator, index, fields.size()};
      }
      // A title has spaces and colons.
      if (separator != ' ' && separator != ':' && take_as_header(fields, layout, record)) {
        record.has_header = true;
        record.headings = fields;
        check_headings(layout, record, index);
        return {separator, index + 1, fields.size()};
      }
    }
  }
  std::vector<std::string_view> names;
  names.reserve(layout.columns.size());
  for (const Column& column : layout.columns) {
    names.push_back(column.names.front());
  }
  record.line = 1;
  record.fail(
      fmt::format("expected a header that names the columns, such as {}", fmt::join(names, ",")));
}

void read_separated(Lines& lines, Record& record, const Layout& layout, const Take& take) {
  const Dialect dialect = find_dialect(lines, record, layout);
  record.has_decimal_comma = dialect.separator == ';' || dialect.separator == '\t';
  Splitter splitter(dialect.separator);
  std::size_t began_on = 0;
  for (std::string line; lines.next(line);) {
    if (record.line <= dialect.first_line || line.starts_with("```")) {
      continue;
    }
    began_on = splitter.is_inside_quotes() ? began_on : record.line;
    const bool has_ended = splitter.feed(line, record.fields);
    if (splitter.has_failed()) {
      break;
    }
    if (!has_ended || is_blank(record.fields)) {
      continue;
    }
    while (record.fields.size() > dialect.width && record.fields.back().empty()) {
      record.fields.pop_back();
    }
    if (record.fields.size() > dialect.width) {
      record.fail(
          fmt::format("there are {} fields where {} were expected; quote any that holds "
                      "the separator",
                      record.fields.size(), dialect.width));
    }
    take(record);
  }
  if (splitter.is_inside_quotes()) {
    record.line = began_on;
    record.fail("a quotation mark is never closed");
  }
}

void read_file(const std::string& path, const Layout& layout, const Take& take) {
  Record record{.file = path, .columns = layout.columns};
  Lines lines(path, record);
  const auto& opening = lines.opening();
  const auto first =
      std::ranges::find_if(opening, [](auto& line) { return !trimmed(line).empty(); });
  if (first != opening.end()) {
    (trimmed(*first).starts_with('{') ? read_json_lines : read_separated)(lines, record, layout,
                                                                          take);
  }
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    text.remove_suffix(text.size() - (text.find_last_not_of(" \t") + 1));
    text.remove_prefix(text.starts_with(no_break_space) ? no_break_space.size() : 0);
    text.remove_suffix(text.ends_with(no_break_space) ? no_break_space.size() : 0);
  }
  return text;
}

std::optional<double> parse_number(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  const bool is_good = problem == std::errc{} && end == text.end() && std::isfinite(number);
  return is_good ? std::optional(number) : std::nullopt;
}

std::string_view Record::operator[](std::size_t column) const {
  const std::optional<std::size_t> place = places[column];
  return place && *place < fields.size() ? std::string_view(fields[*place]) : "";
}

std::string Record::id(std::size_t column) const {
  std::string_view text = (*this)[column];
  if (text.empty()) {
    fail(fmt::format("the {} is missing", columns[column].names.front()));
  }
  const std::size_t point = text.find_first_not_of("0123456789");
  if (point > 0 && point != std::string_view::npos && text.substr(point) == ".0") {
    text.remove_suffix(2);
  }
  return std::string(text);
}

double Record::number(std::string_view text) const {
  std::string plain(text);
  if (has_decimal_comma) {
    std::ranges::replace(plain, ',', '.');
  }
  const std::optional<double> parsed = parse_number(plain);
  if (!parsed) {
    fail(fmt::format("{:?} is not a plain, finite number", text.substr(0, 40)));
  }
  return *parsed;
}

void Record::fail(const std::string& problem) const {
  throw std::runtime_error(fmt::format("{}:{}: {}", file, line, problem));
}

void read_records(const std::string& path, const Layout& layout, const Take& take) {
  if (!fs::is_directory(path)) {
    read_file(path, layout, take);
    return;
  }
  std::vector<std::string> parts;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (entry.path().filename().native().starts_with("part-")) {
      parts.push_back(entry.path());
    }
  }
  if (parts.empty()) {
    throw std::runtime_error(path + ": this folder has no files called part-*");
  }
  std::ranges::sort(parts);
  for (const std::string& part : parts) {
    read_file(part, layout, take);
  }
}

}  // namespace recommend
