// What a version of the modules serves and stores, as plain data that another process can compare.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <gyre/app/role.hpp>

#include "reflect/shape.hpp"

namespace gyre {

struct Manifest {
  /// By version number. The highest is the type's own, and the others are what it upgrades from.
  using Versions = std::map<int, reflect::Shape>;

  std::map<std::string, Versions> sessions;
  /// A Log counts as one, with the name "<Session>.<member>".
  std::set<std::string> durable_sessions;
  /// So does the state of a route's connections, which may be dropped with the route.
  std::set<std::string> passing_states;
  std::set<std::string> retired_sessions;
  std::set<std::string> routes;
  /// Of every Session type, Gyre's own among them.
  std::map<std::string, Role> roles;
};

/// Every shape in which a node's Sessions may be, since one is converted only when it is called.
class ShapeHistory {
 public:
  /// Throws, with what to change, if `next` would lose state that the running version has.
  void check(const Manifest& running, const Manifest& next) const;
  void record(const Manifest& manifest);

  struct Entry {
    std::string type;
    int version;
    reflect::Shape shape;

    bool operator==(const Entry&) const = default;
  };
  struct Saved {
    std::vector<Entry> entries;
    std::set<std::set<std::string>> type_sets;
  };

  Saved save() const { return saved_; }
  static ShapeHistory load(Saved saved);

 private:
  void check_type(const std::string& type, const Manifest::Versions& running,
                  const Manifest::Versions& next) const;

  Saved saved_;
};

}  // namespace gyre
