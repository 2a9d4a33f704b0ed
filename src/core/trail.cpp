#include "core/trail.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gyre {
namespace {

constexpr std::size_t most_awaits = 64;

void replace_all(std::string& text, std::string_view old, std::string_view replacement) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos;
       at += replacement.size()) {
    text.replace(at, old.size(), replacement);
  }
}

// Leaves the result type, the name and the qualifiers.
std::string without_brackets(std::string_view signature) {
  std::string kept;
  int depth = 0;
  for (const char letter : signature) {
    depth += std::string_view("<([").contains(letter) ? 1 : 0;
    if (depth == 0) {
      kept += letter;
    }
    depth -= depth > 0 && std::string_view(">)]").contains(letter) ? 1 : 0;
  }
  return kept;
}

}  // namespace

bool is_framework_file(std::string_view path) {
  constexpr std::string_view own = __FILE__;
  return path.contains("include/gyre/") || path.starts_with(own.substr(0, own.rfind("core/")));
}

std::string short_name(std::string signature) {
  replace_all(signature, "(anonymous namespace)::", "");
  replace_all(signature, "{anonymous}::", "");
  replace_all(signature, "::<lambda(", "::lambda<(");
  std::string name = without_brackets(signature);
  // A symbol's lambda is now "{lambda#1}::operator".
  for (std::size_t at = 0; (at = name.find("{lambda", at)) != std::string::npos; ++at) {
    name.replace(at, name.find('}', at) + 1 - at, "lambda");
  }
  replace_all(name, "lambda::operator", "lambda");
  for (const std::string_view qualifier : {" const", " &&", " &", " noexcept"}) {
    replace_all(name, std::string(qualifier) + "::", "::");
    replace_all(name, std::string(qualifier) + " ", " ");
    name.resize(name.size() - (name.ends_with(qualifier) ? qualifier.size() : 0));
  }
  name.erase(name.find_last_not_of(' ') + 1);
  name.erase(0, name.find_last_of(" *&") + 1);
  return name == "operator" || name.ends_with("::operator") ? name + "()" : name;
}

std::string describe(std::source_location place) {
  return fmt::format("{} at {}:{}", short_name(place.function_name()), place.file_name(),
                     place.line());
}

Trail* Trails::find(const std::exception_ptr& exception) {
  const auto found = std::ranges::find(latest_, exception, &Trail::exception);
  return found != latest_.end() ? &*found : nullptr;
}

Trail& Trails::of(const std::exception_ptr& exception) {
  constexpr std::size_t most = 4;
  if (Trail* found = find(exception)) {
    return *found;
  }
  if (latest_.size() == most) {
    latest_.erase(latest_.begin());
  }
  return latest_.emplace_back(exception);
}

void Trail::pass(std::source_location place) {
  if (awaits.size() < most_awaits) {
    awaits.push_back(place);
  } else {
    // A deep recursion keeps its two ends.
    awaits.erase(awaits.begin() + (most_awaits / 2));
    awaits.push_back(place);
    ++left_out;
  }
}

void Trail::add_to(Error& error) const {
  // An Error knows the very line that made it, which may be in that Step.
  if (thrown_in.line() != 0 && !is_framework_file(thrown_in.file_name()) &&
      !error.stack().starts_with(short_name(thrown_in.function_name()) + " at ")) {
    error.extend_stack(describe(thrown_in));
  }
  for (std::size_t index = 0; index < awaits.size(); ++index) {
    if (left_out > 0 && index == most_awaits / 2) {
      error.extend_stack(fmt::format("({} more)", left_out));
    }
    if (!is_framework_file(awaits[index].file_name())) {
      error.extend_stack(describe(awaits[index]));
    }
  }
}

}  // namespace gyre
