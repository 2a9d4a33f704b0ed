#include "sql/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "reflect/wording.hpp"

namespace gyre::sql {

Dialect dialect_of(std::string_view url) {
  const std::string scheme = reflect::to_lower(url.substr(0, url.find(':')));
  if (scheme == "sqlite" && url.contains(':')) {
    return Dialect::sqlite;
  }
  if (scheme == "postgresql" || scheme == "postgres") {
    return Dialect::postgresql;
  }
  if (scheme == "mariadb" || scheme == "mysql") {
    return Dialect::mariadb;
  }
  throw gyre::Error(Code::invalid_argument,
                    R"(the url has to start with "sqlite:", "postgresql://" or "mariadb://")");
}

std::unique_ptr<Driver> make_driver(Dialect dialect, const Options& options) {
  constexpr const char* names[] = {"sqlite", "postgresql", "mariadb"};
  Dl_info own{};
  dladdr(static_cast<const void*>(names[0]), &own);
  const std::string path =
      std::filesystem::path(own.dli_fname)
          .replace_filename(fmt::format("libgyre_{}.so", names[std::to_underlying(dialect)]));
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* entry = library != nullptr ? dlsym(library, "gyre_sql_driver") : nullptr;
  if (entry == nullptr) {
    throw gyre::Error(Code::internal, fmt::format("cannot load the driver: {}", dlerror()));
  }
  return std::unique_ptr<Driver>(reinterpret_cast<decltype(&gyre_sql_driver)>(entry)(options));
}

}  // namespace gyre::sql
