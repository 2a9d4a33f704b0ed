// A loaded shared library of Cmds and Sessions.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gyre/app/app.hpp>

namespace gyre {

struct LinkedModule {
  const char* name;
  void (*entry)(App&);
};

/// The module of a program that gyre_add_executable has made. Its `main` sets it.
std::optional<LinkedModule>& linked_module();

class Module {
 public:
  using Entry = std::function<void(App&)>;
  /// A Session type and one of its methods, or no method.
  using Requirement = std::pair<std::string, std::string>;

  /// Loads the file `copy`. Messages call it `name`. Throws if it is not a module for this Gyre.
  Module(const std::string& copy, std::string name);

  explicit Module(const LinkedModule& linked);

  /// A module of Gyre's own, or of a test.
  Module(Entry entry, std::string name) : name_(std::move(name)), entry_(std::move(entry)) {}

  const std::string& name() const { return name_; }
  const Entry& entry() const { return entry_; }

  /// Closes the library. False if it stays mapped all the same.
  bool unload();

  /// The Session methods that its code calls.
  const std::vector<Requirement>& calls() const { return calls_; }

 private:
  struct Unload {
    void operator()(void* library) const;
  };

  std::string name_;
  std::string copy_;
  std::unique_ptr<void, Unload> library_;
  Entry entry_;
  std::vector<Requirement> calls_;
};

}  // namespace gyre
