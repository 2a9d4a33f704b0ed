#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <map>
#include <random>

#include <gyre/core/time.hpp>
#include <gyre/reflect/binder.hpp>
#include <gyre/reflect/document.hpp>
#include <gyre/reflect/json.hpp>

#include "reflect/json_string.hpp"
#include "reflect/samples.hpp"

namespace gyre::reflect {
namespace {

using namespace samples;

constexpr int rounds = 3000;

struct Mixture {
  std::int64_t integer = 0;
  double real = 0;
  std::string text = "text";
  std::chrono::nanoseconds fine{};
  std::chrono::hours coarse{};
  std::optional<std::chrono::system_clock::time_point> when;
  ByteSize size{0};
  std::map<std::string, std::vector<Colour>> colours;

  bool operator==(const Mixture&) const = default;
};

class Property : public ::testing::Test {
 protected:
  std::int64_t any_integer() { return static_cast<std::int64_t>(random_()) >> (random_() % 64); }

  std::string any_text() {
    constexpr std::string_view pieces[] = {"plain", "\"", "\\", "\n", {"\0", 1}, "é", "😀", "\x7f"};
    std::string text;
    for (auto count = random_() % 12; count > 0; --count) {
      text += pieces[random_() % std::size(pieces)];
    }
    return text;
  }

  Mixture any_mixture() {
    const auto real = std::bit_cast<double>(random_());
    return {any_integer(),
            std::isfinite(real) ? real : 0,
            any_text(),
            std::chrono::nanoseconds(any_integer()),
            std::chrono::hours(any_integer()),
            std::chrono::system_clock::time_point(std::chrono::nanoseconds(any_integer())),
            {random_()},
            {{any_text(), {static_cast<Colour>(random_() % 3)}}}};
  }

  std::string mutate(std::string text) {
    constexpr std::string_view syntax = "[]{}\"'=,.:-+#\\\n 09eTZ";
    for (auto count = random_() % 3 + 1; count > 0; --count) {
      const char byte =
          random_() % 4 == 0 ? static_cast<char>(random_()) : syntax[random_() % syntax.size()];
      const std::size_t start = random_() % (text.size() + 1);
      const std::size_t removed = random_() % 3;
      text.replace(start, removed, random_() % 2, byte);
    }
    return text;
  }

  static void expect_success_or_clean_refusal(const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Code::invalid_argument) << error.message();
      EXPECT_TRUE(is_utf8(error.message()) && !error.message().contains('\n')) << error.message();
    }
  }

 private:
  std::mt19937_64 random_{2024};
};

TEST_F(Property, ValuesSurviveARoundTrip) {
  for (int round = 0; round < rounds; ++round) {
    const Mixture mixture = any_mixture();
    const std::string json = to_json(mixture);
    ASSERT_TRUE(from_json<Mixture>(json) == mixture) << json;
  }
}

TEST_F(Property, AnyBytesBecomeAValidJsonString) {
  for (int round = 0; round < rounds; ++round) {
    const std::string text = mutate(any_text());
    Buffer out;
    write_json_text(text, out);
    ASSERT_EQ(from_json<std::string>(out.view()) == text, is_utf8(text)) << out.view();
  }
}

TEST_F(Property, MutatedJsonIsReadOrRefused) {
  for (int round = 0; round < rounds; ++round) {
    expect_success_or_clean_refusal([&] { from_json<Mixture>(mutate(to_json(any_mixture()))); });
  }
}

TEST_F(Property, MutatedTextIsReadOrRefused) {
  for (int round = 0; round < rounds / 10; ++round) {
    for (const char* text : {"-9223372036854775808", "1.5h", "2GiB", "2024-02-29T23:59:60.5Z"}) {
      for (const Field& field : type_of<Mixture>().fields()) {
        Mixture mixture{};
        expect_success_or_clean_refusal(
            [&] { Binder(type_of<Mixture>(), &mixture).set_text(field.name, mutate(text)); });
      }
    }
  }
}

TEST_F(Property, MutatedSettingsAreReadOrRefused) {
  const std::string text =
      "integer = 1_000\nreal = 1e3\ntext = \"a\\tb\"\nwhen = 2024-05-01T12:00:00Z\n"
      "[colours]\n'a' = ['red'] # note\n[[other]]\nx = { y = true }\n";
  const std::string assignment = "colours={b=['blue']}";
  for (int round = 0; round < rounds; ++round) {
    expect_success_or_clean_refusal([&] {
      const bool is_even = round % 2 == 0;
      const Override overrides[] = {{is_even ? assignment : mutate(assignment)}};
      Document document = Document::restore(
          Document::parse(is_even ? mutate(text) : text, "gyre.toml", overrides).save());
      Mixture mixture{};
      document.read("", type_of<Mixture>(), &mixture);
      document.check_all_read();
    });
  }
}

}  // namespace
}  // namespace gyre::reflect
