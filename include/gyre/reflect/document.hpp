// A TOML settings file with its --set overrides, read into plain structs a table at a time.
// Every failure is a `Code::invalid_argument` of one line, which starts with the place at fault.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gyre/reflect/descriptor.hpp>

namespace gyre::reflect {

struct Override {
  std::string assignment;
  /// Where its relative paths start. By default, the working directory.
  std::string folder = {};
};

class Document {
 public:
  /// Each override is KEY=VALUE, with a dotted key and a value that is interpreted by the type of
  /// the field it lands in. `{ env = "NAME" }` and `{ file = "path" }` are resolved here, once.
  static Document load(const std::string& path, std::span<const Override> overrides);

  /// Reads the top-level keys that a record has, and takes no notice of the rest.
  static void peek(const std::string& path, std::span<const Override> overrides, const Type& type,
                   void* object);

  /// As `load`, with `text` in place of the file's contents.
  static Document parse(std::string_view text, const std::string& path,
                        std::span<const Override> overrides);

  /// A copy with further overrides, in which no `env` or `file` is followed.
  Document overlaid(std::span<const Override> overrides) const;

  /// Carries the document to another process, which then reads no file or variable. The text holds
  /// the resolved secrets. It does not hold which tables have been read.
  std::string save() const;
  static Document restore(std::string_view saved);

  Document(Document&& other) noexcept;
  Document& operator=(Document&& other) noexcept;
  ~Document();

  /// Fills an object that was made with `T{}`. The root is "", and an absent table is an empty one.
  /// An unknown key throws, except that unknown tables of the root are left to `check_all_read`.
  void read(std::string_view dotted_table, const Type& type, void* object);

  /// Reads one value, if it is there.
  bool read_if_present(std::string_view dotted_key, const Type& type, void* value);

  /// Counts a key as read.
  void ignore(std::string_view dotted_key);

  /// The dotted keys whose values are not the same in both.
  std::vector<std::string> differences(const Document& other) const;

  /// Makes a top-level key as it is in `other`, with its paths starting where they did there.
  void keep(std::string_view key, const Document& other);

  /// Throws for the first key or table that no `read` has consumed.
  void check_all_read() const;

  /// "gyre.toml:7", "--set workers", or the file's name alone if the key is absent.
  std::string where(std::string_view dotted_key) const;

 private:
  struct State;

  explicit Document(State&& state);

  State* state_;  // Owned. A unique_ptr would cost every user's file the time to parse <memory>.
};

}  // namespace gyre::reflect
