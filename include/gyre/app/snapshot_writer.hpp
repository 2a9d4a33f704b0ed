// Writes a Snapshot's file, a part at a time. It blocks, so it is for tools, or for `offload`.
#pragma once

#include <iterator>
#include <vector>

#include <gyre/app/snapshot_parts.hpp>
#include <gyre/core/erased.hpp>
#include <gyre/reflect/json.hpp>

namespace gyre::snapshot {

/// Each call writes its part at once, and throws if the name is taken or the disk fails.
class Writer {
 public:
  /// Nothing changes at `path` until `finish`.
  explicit Writer(const std::string& path);
  Writer(const Writer&) = delete;
  ~Writer();

  /// `values` are contiguous, a row after another.
  template <class Values>
  void matrix(std::string_view name, const Values& values, std::size_t columns) {
    using T = std::remove_cvref_t<decltype(*std::data(values))>;
    add(name, detail::layout_of<T>(), sizeof(T), std::data(values), std::size(values), columns);
  }

  template <class Values>
  void table(std::string_view name, const Values& values) {
    matrix(name, values, 1);
  }

  /// `rows` is a range of ranges.
  template <class Rows>
  void lists(std::string_view name, const Rows& rows) {
    std::vector<std::uint64_t> ends;
    std::vector<std::remove_cvref_t<decltype(*std::begin(*std::begin(rows)))>> values;
    for (const auto& row : rows) {
      values.insert(values.end(), std::begin(row), std::end(row));
      ends.push_back(values.size());
    }
    table(name, values);
    table(std::string(name) + ".ends", ends);
  }

  void texts(std::string_view name, std::span<const std::string> texts) { lists(name, texts); }
  /// Throws if two are the same.
  void ids(std::string_view name, std::span<const std::string> ids);

  template <class T>
  void value(std::string_view name, const T& value) {
    table(name, to_json(value));
  }

  /// Syncs the file, and puts it in place of any other in one step. Gives its id.
  std::string finish();

 private:
  struct State;

  void add(std::string_view name, const std::string& layout, std::size_t size, const void* values,
           std::size_t count, std::size_t columns);

  Erased state_;
};

}  // namespace gyre::snapshot
