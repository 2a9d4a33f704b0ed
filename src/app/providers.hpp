// The implementations that a version's modules offer, and the objects that its settings choose.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <gyre/app/use.hpp>
#include <gyre/reflect/document.hpp>

namespace gyre {

class Providers {
 public:
  Providers(Version& version, reflect::Document& document)
      : version_(version), document_(document) {}
  Providers(const Providers&) = delete;
  Providers& operator=(const Providers&) = delete;
  ~Providers();

  void add(std::string_view interface, std::string_view name, detail::Provider make);
  /// For a test: whatever uses the interface gets this object, which outlives the version.
  void replace(std::string_view interface, void* object) { replaced_.emplace(interface, object); }
  void* const* slot_for(std::string_view interface, std::string_view member);
  void read_settings(std::string_view table, const reflect::Type& type, void* settings);

  /// Makes every object that has been asked for, each after those that it uses. Throws at one that
  /// is missing or in a cycle, by name.
  void make_all();

 private:
  struct Wanted {
    std::string interface;
    void* object = nullptr;
  };

  void make(const std::string& member, Wanted& wanted);
  std::string choose(const std::string& member, const Wanted& wanted);

  Version& version_;
  reflect::Document& document_;
  /// By interface, then by name.
  std::map<std::string, std::map<std::string, detail::Provider>, std::less<>> offered_;
  std::map<std::string, Wanted, std::less<>> wanted_;
  std::map<std::string, void*, std::less<>> replaced_;
  bool is_making_ = false;
  std::vector<std::string> under_construction_;
  std::vector<Erased> objects_;
};

}  // namespace gyre
