#include "observe/outcall.hpp"

#include <fmt/core.h>

#include "reflect/wording.hpp"

namespace gyre {

std::string describe(const Subject& subject) {
  constexpr std::size_t longest = 200;
  return fmt::format("{} {}{}{}{}", subject.kind, reflect::excerpt(subject.name, longest),
                     subject.key.empty() ? "" : "[" + reflect::quote(subject.key) + "]",
                     subject.part.empty() ? "" : ".", reflect::excerpt(subject.part));
}

std::string span_name(Subject subject) {
  subject.key = {};
  return describe(subject);
}

}  // namespace gyre
