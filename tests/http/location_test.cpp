#include "http/location.hpp"

#include <gtest/gtest.h>

namespace gyre::testing {
namespace {

// The examples of RFC 3986 5.4.
TEST(Location, AReferenceIsResolvedAgainstItsBase) {
  const http::Location base{"http://a", "/b/c/d;p?q"};
  const std::pair<const char*, const char*> cases[] = {
      {"g", "http://a/b/c/g"},
      {"./g/", "http://a/b/c/g/"},
      {"//g", "http://g/"},
      {"?y", "http://a/b/c/d;p?y"},
      {"#s", "http://a/b/c/d;p?q"},
      {"..", "http://a/b/"},
      {"../../../g", "http://a/g"},
      {"g?y/../x", "http://a/b/c/g?y/../x"},
      {"/./g", "http://a/g"},
      {"HTTPS://G:443", "https://g/"},
      {"//[::1]:81", "http://[::1]:81/"},
      {"g:h", ""},
      {"//u@g", ""},
      {"//g,h", ""},
      {"//g:99999", ""},
      {"//unix:1", ""},
  };
  for (const auto& [reference, wanted] : cases) {
    const http::Location found = base.resolve(reference).value_or(http::Location());
    EXPECT_EQ(found.origin + found.target, wanted) << reference;
  }
}

}  // namespace
}  // namespace gyre::testing
