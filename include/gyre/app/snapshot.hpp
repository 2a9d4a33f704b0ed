// Large read-only data, in a file that every worker maps. It belongs to a version of the service,
// as the modules do, so a request sees one throughout, and `gyre reload` replaces it.
//
//   struct Prices {
//     explicit Prices(const gyre::snapshot::File& file)
//         : items(file.ids("items")), cents(file.table<int>("cents")) {}
//     gyre::snapshot::Ids items;
//     gyre::snapshot::Table<int> cents;
//   };
//   gyre::Snapshot<Prices> prices;  // [snapshot.prices] file = "prices.snapshot"
#pragma once

#include <gyre/app/handle.hpp>
#include <gyre/app/snapshot_parts.hpp>
#include <gyre/core/erased.hpp>
#include <gyre/reflect/json.hpp>

namespace gyre {
namespace snapshot {

/// Any thread may read one. Asking for a part that it lacks, or has with another type, throws.
class File {
 public:
  /// Maps the file and pages it in, which blocks. It must not be changed while it is open.
  explicit File(const std::string& path);
  File(const File&) = delete;
  ~File();

  /// Reads all of it, and throws if it is not as it was written.
  void verify() const;
  /// Its checksum, in hexadecimal.
  const std::string& id() const;
  bool has(std::string_view name) const;

  template <class T>
  Matrix<T> matrix(std::string_view name) const {
    const Found found = find(name, detail::layout_of<T>(), sizeof(T));
    return {static_cast<const T*>(found.values), found.rows, found.columns};
  }

  template <class T>
  Table<T> table(std::string_view name) const {
    const Matrix<T> found = matrix<T>(name);
    check_one_column(name, found.columns());
    return Table<T>(found.values());
  }

  template <class T>
  Lists<T> lists(std::string_view name) const {
    const Table<T> values = table<T>(name);
    return {table<std::uint64_t>(std::string(name) + ".ends"), values};
  }

  Texts texts(std::string_view name) const { return Texts(lists<char>(name)); }
  Ids ids(std::string_view name) const {
    return {texts(name), table<Row>(std::string(name) + ".slots")};
  }

  /// A copy of any small data.
  template <class T>
  T value(std::string_view name) const {
    return from_json<T>(std::string_view(table<char>(name).values()));
  }

 private:
  struct State;
  struct Found {
    const void* values;
    std::size_t rows;
    std::size_t columns;
  };

  Found find(std::string_view name, const std::string& layout, std::size_t size) const;
  static void check_one_column(std::string_view name, std::size_t columns);

  Erased state_;
};

namespace detail {

struct ViewType {
  Erased (*make)(const File& file);
  void (*validate)(const void* view);
};

struct Opened {
  const File* file = nullptr;
  const void* view = nullptr;
};

Opened open_view(const Injection& injection, const ViewType& type);

}  // namespace detail
}  // namespace snapshot

/// `View` is made from a `const snapshot::File&`, on each worker's loop, so that has to be quick. A
/// `void validate() const` of it may take its time, and throws to refuse the file: it runs in a
/// process that is not serving. A copy of the handle may be given to `offload`.
template <class View>
class Snapshot {
 public:
  using IsHandle = void;

  const View& operator*() const {
    return detail::injected(static_cast<const View*>(opened_.view), "Snapshot");
  }
  const View* operator->() const { return &**this; }
  /// Changes with the file's contents.
  const std::string& id() const { return detail::injected(opened_.file, "Snapshot").id(); }

  static Snapshot inject(const Injection& injection) {
    static constexpr snapshot::detail::ViewType type{
        [](const snapshot::File& file) { return Erased(new View(file)); },
        [](const void* view) {
          if constexpr (requires(const View& typed) { typed.validate(); }) {
            static_cast<const View*>(view)->validate();
          }
        }};
    Snapshot handle;
    handle.opened_ = snapshot::detail::open_view(injection, type);
    return handle;
  }

 private:
  snapshot::detail::Opened opened_;
};

}  // namespace gyre
