#include "app/snapshots.hpp"

#include <fmt/core.h>

#include "app/version.hpp"

namespace gyre {

void blaming_snapshot(const reflect::Document& document, std::string_view name,
                      const std::function<void()>& action) {
  try {
    action();
  } catch (...) {
    throw Error(Code::invalid_argument,
                fmt::format("{}: the Snapshot {} is refused: {}",
                            document.where(fmt::format("snapshot.{}.file", name)), name,
                            to_error(std::current_exception()).message()));
  }
}

snapshot::detail::Opened Snapshots::open(std::string_view name,
                                         const snapshot::detail::ViewType& type) {
  const std::string table = Version::table_of("snapshot", name);
  const auto file = files_.find(name);
  if (file == files_.end()) {
    throw Error(Code::invalid_argument,
                fmt::format(R"({}: add the table [{}], with a line such as file = "{}.snapshot")",
                            document_.where(table), table, name));
  }
  Erased& view = views_[{file->first, &type}];
  if (!view) {
    blaming_snapshot(document_, name, [&] {
      try {
        view = type.make(*file->second);
      } catch (...) {
        // Damage would be the cause behind whatever the view has found.
        file->second->verify();
        throw;
      }
    });
  }
  return {file->second.get(), view.get()};
}

void Snapshots::validate() const {
  for (const auto& named : files_) {
    blaming_snapshot(document_, named.first, [&] { named.second->verify(); });
  }
  for (const auto& view : views_) {
    const auto validate = view.first.second->validate;
    blaming_snapshot(document_, view.first.first, [&] { validate(view.second.get()); });
  }
}

snapshot::detail::Opened snapshot::detail::open_view(const Injection& injection,
                                                     const ViewType& type) {
  return injection.version.snapshots().open(injection.name, type);
}

}  // namespace gyre
