#include "tool/splitter.hpp"

#include <utility>

#include "tool/records.hpp"

namespace recommend {

Splitter::Splitter(char separator) : separator_(separator) {
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, separator == ':' ? '\t' : separator);
}

std::vector<std::string> Splitter::split(const std::string& line, char separator) {
  std::vector<std::string> fields;
  Splitter(separator).feed(line, fields);
  return fields;
}

bool Splitter::feed(std::string line, std::vector<std::string>& fields) {
  for (std::size_t at = 0; separator_ == ':' && (at = line.find("::", at)) != std::string::npos;) {
    line.replace(at, 2, "\t");
  }
  line += '\n';
  csv_set_opts(&parser_, is_inside_quotes_ ? CSV_REPALL_NL | CSV_STRICT : CSV_REPALL_NL);
  is_inside_quotes_ = true;
  const auto take_field = [](void* bytes, std::size_t size, void* erased) {
    auto& self = *static_cast<Splitter*>(erased);
    if (size > 0 || self.separator_ != ' ') {
      self.fields_.emplace_back(trimmed({static_cast<const char*>(bytes), size}));
    }
  };
  const auto end_record = [](int /*terminator*/, void* self) {
    static_cast<Splitter*>(self)->is_inside_quotes_ = false;
  };
  csv_parse(&parser_, line.data(), line.size(), take_field, end_record, this);
  if (!is_inside_quotes_) {
    fields.swap(fields_);
    fields_.clear();
  }
  return !is_inside_quotes_;
}

}  // namespace recommend
