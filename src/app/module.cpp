#include "app/module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <gyre/core/error.hpp>

namespace gyre {
namespace {

// Where the library that is being opened reports its calls.
constinit thread_local std::vector<Module::Requirement>* noted_calls = nullptr;

// Those that are reported before `main`.
std::vector<Module::Requirement>& calls_of_program() {
  static std::vector<Module::Requirement> calls;
  return calls;
}

std::string explain(std::string_view problem, const std::string& copy) {
  // The symbols of libgyre.so carry the ABI id as their version; see cmake/WriteAbi.cmake.
  if (problem.contains("GYRE_ABI_") && problem.contains("not found")) {
    return "it was built for another version of Gyre; rebuild it";
  }
  if (problem.starts_with(copy + ": ")) {
    problem.remove_prefix(copy.size() + 2);
  }
  return fmt::format("{}; build it with gyre_add_module", problem);
}

}  // namespace

bool detail::note_call(std::string_view type, std::string_view method) noexcept {
  (noted_calls != nullptr ? *noted_calls : calls_of_program()).emplace_back(type, method);
  return true;
}

std::optional<LinkedModule>& linked_module() {
  static constinit std::optional<LinkedModule> module;
  return module;
}

Module::Module(const LinkedModule& linked)
    : name_(linked.name), entry_(linked.entry), calls_(calls_of_program()) {
  // Gyre's own code has reported too, and lists those types only when they are needed.
  std::erase_if(calls_, [](const Requirement& call) { return call.first.starts_with("gyre::"); });
}

Module::Module(const std::string& copy, std::string name) : name_(std::move(name)), copy_(copy) {
  noted_calls = &calls_;
  library_.reset(dlopen(copy.c_str(), RTLD_NOW | RTLD_LOCAL));
  noted_calls = nullptr;
  if (!library_) {
    throw Error(Code::internal,
                fmt::format("cannot load the module {}: {}", name_, explain(dlerror(), copy)));
  }
  entry_ = reinterpret_cast<void (*)(App&)>(dlsym(library_.get(), "gyre_module"));
  if (entry_ == nullptr) {
    throw Error(Code::internal,
                fmt::format("{} is not a module; define void gyre_module(gyre::App& app) in it, "
                            "outside any namespace",
                            name_));
  }
}

bool Module::unload() {
  if (library_) {
    library_.reset();
    library_.reset(dlopen(copy_.c_str(), RTLD_NOW | RTLD_NOLOAD));
  }
  return !library_;
}

void Module::Unload::operator()(void* library) const {
  dlclose(library);
}

}  // namespace gyre
