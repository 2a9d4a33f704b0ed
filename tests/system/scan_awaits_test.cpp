#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

class ScanAwaits : public NodeTest {
 protected:
  std::string complaints_about(const std::string& code) {
    folder.write("code.hpp", "\n" + code);
    Process scan({built("bin/gyre"), "scan-awaits",
                  folder.write("code.cpp", "#include \"code.hpp\"\n#include \"absent.hpp\"")});
    const int status = scan.wait();
    EXPECT_EQ(status != 0, !scan.output().empty());
    return scan.output();
  }
};

TEST_F(ScanAwaits, NamesEachThatGccWouldFailToSkip) {
  for (const char* code :
       {"a = b ? c : co_await d;", "co_await (a ? b() : c());", "if (!co_await a && b(c())) {}",
        "co_return a || co_await b;", "while (a && co_await b) {}", "f(1, a ? g(co_await b) : c);",
        "if (f(a && co_await b)) {}", "if (a ? co_await b : c) {}",
        "P p{1'000, a ? 'x' : co_await b};", "for (; a and (b = co_await c);) {}"}) {
    EXPECT_THAT(complaints_about(code), HasSubstr("code.hpp:2: error: move the")) << code;
  }
}

TEST_F(ScanAwaits, LetsTheOthersBe) {
  for (const char* code :
       {"if (a && b()) co_await c();", "a = co_await b ? c : d;", "co_await a(b ? c : d, e());",
        "co_await a([](auto&& b) { return b ? c() : d; });", "f(a && b, co_await c);",
        "auto&& a = co_await b;", "for (auto&& a : co_await b) {}", "if (a && b) { co_await c; }",
        "a = b ? []() -> Step<> { co_await c; } : d;", "// a ? co_await b",
        "a = \"\\\"?\" + co_await b;", "f(R\"x()\"?)x\" + co_await b);",
        "Step<> f() && { co_await a; }", "/* a && co_await", "\"", "}))"}) {
    EXPECT_EQ(complaints_about(code), "") << code;
  }
}

}  // namespace
}  // namespace gyre::testing
