// Cuts lines into fields, on libcsv. A quoted field may go on over several lines.
#pragma once

#include <csv.h>

#include <string>
#include <vector>

namespace recommend {

class Splitter {
 public:
  /// A run of spaces is one separator, as is the "::" of the older MovieLens files for ':'.
  explicit Splitter(char separator);
  Splitter(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  static std::vector<std::string> split(const std::string& line, char separator);

  /// Gives whether a record has ended, and if so its fields.
  bool feed(std::string line, std::vector<std::string>& fields);
  /// A quoted field that had gone over a line met a stray quotation mark.
  bool has_failed() const { return parser_.status != CSV_SUCCESS; }
  bool is_inside_quotes() const { return is_inside_quotes_; }

 private:
  csv_parser parser_{};
  char separator_;
  std::vector<std::string> fields_;
  bool is_inside_quotes_ = false;
};

}  // namespace recommend
