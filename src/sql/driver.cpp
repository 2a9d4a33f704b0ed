#include "sql/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "app/module.hpp"
#include "reflect/wording.hpp"

namespace gyre::sql {
namespace {

using Maker = Driver* (*)(const Options&);

Maker load_driver(const char* name) {
  if (linked_module()) {
    throw gyre::Error(
        Code::unimplemented,
        fmt::format("this program has no driver for {0}; add SQL {0} to gyre_add_executable",
                    name));
  }
  Dl_info own{};
  dladdr(static_cast<const void*>(name), &own);
  const std::string path =
      std::filesystem::path(own.dli_fname).replace_filename(fmt::format("libgyre_{}.so", name));
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* entry =
      library != nullptr ? dlsym(library, fmt::format("gyre_{}_driver", name).c_str()) : nullptr;
  if (entry == nullptr) {
    throw gyre::Error(Code::internal, fmt::format("cannot load the driver: {}", dlerror()));
  }
  return reinterpret_cast<Maker>(entry);
}

}  // namespace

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
  const std::pair<const char*, Maker> drivers[] = {{"sqlite", gyre_sqlite_driver},
                                                   {"postgresql", gyre_postgresql_driver},
                                                   {"mariadb", gyre_mariadb_driver}};
  const auto& [name, linked] = drivers[std::to_underlying(dialect)];
  return std::unique_ptr<Driver>((linked != nullptr ? linked : load_driver(name))(options));
}

}  // namespace gyre::sql
