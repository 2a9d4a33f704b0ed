#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <deque>
#include <limits>
#include <list>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include <gyre/core/time.hpp>
#include <gyre/reflect/json.hpp>

#include "reflect/samples.hpp"

namespace gyre::reflect {
namespace {

using namespace samples;
using namespace std::chrono_literals;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

struct Order {
  std::vector<Item> items;
  std::optional<std::string> note = "none";
};

template <class T>
void expect_form(const T& value, std::string_view json) {
  EXPECT_EQ(to_json(value), json);
  EXPECT_TRUE(from_json<T>(json) == value) << json;
}

template <class T>
std::string refusal_of(std::string_view json) {
  const Error error = error_of([&] { from_json<T>(json); });
  EXPECT_EQ(error.code(), Code::invalid_argument) << json;
  return error.message();
}

TEST(Json, GivesEachScalarItsForm) {
  expect_form(true, "true");
  expect_form(std::numeric_limits<std::int64_t>::min(), "-9223372036854775808");
  expect_form(std::numeric_limits<std::uint64_t>::max(), "18446744073709551615");
  expect_form(0.1F, "0.1");
  expect_form(std::numeric_limits<float>::max(), "3.4028235e+38");
  expect_form(1.2345678901234568e22, "1.2345678901234568e+22");
  expect_form(Colour::blue, R"("blue")");
  expect_form(std::string("é \"\\\n\x01"), R"("é \"\\\n\u0001")");
  expect_form(ByteSize{4096}, "4096");
  expect_form(Path{"a/b"}, R"("a/b")");
}

TEST(Json, GivesEachContainerItsForm) {
  expect_form(std::optional<int>(), "null");
  expect_form(std::vector{true, false}, "[true,false]");
  expect_form(std::deque{1, 2}, "[1,2]");
  expect_form(std::list{1, 2}, "[1,2]");
  expect_form(std::array{1, 2}, "[1,2]");
  expect_form(std::set{1, 2}, "[1,2]");
  expect_form(std::unordered_set{1}, "[1]");
  expect_form(std::map<int, bool>{{-1, true}}, R"({"-1":true})");
  expect_form(std::unordered_map<Colour, int>{{Colour::red, 1}}, R"({"red":1})");
  expect_form(std::tuple<>(), "[]");
  expect_form(std::tuple<std::string, int>("key", 1), R"(["key",1])");
  expect_form(std::pair(1, false), "[1,false]");
  expect_form(Tree{{Tree{}}}, R"({"branches":[{"branches":[]}]})");
  struct Empty {};
  EXPECT_EQ(to_json(from_json<Empty>("{}")), "{}");
}

TEST(Json, SpellsDurationsWithAUnit) {
  expect_form(250ms, R"("250ms")");
  expect_form(Duration(168h), R"("7d")");
  expect_form(forever, R"("forever")");
  expect_form(1'000'001ns, R"("1000001ns")");
  expect_form(-5us, R"("-5us")");
  expect_form(std::chrono::duration<double>(0.1), R"("0.1s")");
  EXPECT_EQ(from_json<Duration>(R"("1.5s")"), 1500ms);
  EXPECT_THAT(refusal_of<Duration>("30"), EndsWith("got 30; add a unit"));
  EXPECT_THAT(refusal_of<Duration>(R"("30")"), EndsWith("add a unit"));
  EXPECT_THAT(refusal_of<Duration>(R"("1us")"), HasSubstr("a multiple of 1ms"));
  EXPECT_THAT(refusal_of<Duration>(R"("999999999999999999d")"), HasSubstr("can hold"));
  for (const char* json : {R"("")", R"("s")", R"("1.s")", R"("1-1s")", R"("1 week")", "null"}) {
    EXPECT_THAT(refusal_of<Duration>(json), StartsWith("expected a duration such as"));
  }
}

TEST(Json, SpellsTimesAsRfc3339) {
  using Time = std::chrono::system_clock::time_point;
  expect_form(Time(), R"("1970-01-01T00:00:00Z")");
  expect_form(Time(-1ms), R"("1969-12-31T23:59:59.999Z")");
  EXPECT_EQ(from_json<Time>(R"("1970-01-01T02:30:00.5+02:30")"), Time(500ms));
  EXPECT_EQ(from_json<Time>(R"("1970-01-01T02:30:00+0230")"), Time());
  EXPECT_EQ(from_json<Time>(R"("1969-12-31 22:00:00-02")"), Time());
  EXPECT_THAT(refusal_of<Time>(R"("2023-02-29T00:00:00Z")"), StartsWith("expected a time"));
  EXPECT_THAT(refusal_of<Time>(R"("2023-02-28T00:00:00")"), StartsWith("expected a time"));
  EXPECT_THAT(refusal_of<Time>(R"("9999-01-01T00:00:00Z")"), HasSubstr("nearer the present"));
  EXPECT_EQ(error_of([] { to_json(std::chrono::sys_seconds::max()); }).code(), Code::internal);
}

TEST(Json, ReadsSizesWithAUnit) {
  EXPECT_EQ(from_json<ByteSize>(R"("64KiB")").bytes, 65'536U);
  EXPECT_EQ(from_json<ByteSize>(R"("1.5 gb")").bytes, 1'500'000'000U);
  for (const char* json : {"-1", R"("-1KB")", R"("0.5B")", R"("1K")", R"("99999999999TiB")"}) {
    EXPECT_THAT(refusal_of<ByteSize>(json), StartsWith("expected"));
  }
}

TEST(Json, AcceptsOnlyWholeNumbersInRangeAsIntegers) {
  EXPECT_EQ(from_json<int>("3.0"), 3);
  EXPECT_EQ(refusal_of<int>("3.5"), "expected an integer, got 3.5");
  EXPECT_EQ(refusal_of<std::uint8_t>("256"), "expected an integer from 0 to 255, got 256");
  EXPECT_THAT(refusal_of<std::uint64_t>("-1"), HasSubstr("from 0"));
  EXPECT_THAT(refusal_of<std::int64_t>("1e300"), HasSubstr("from -9"));
  EXPECT_THAT(refusal_of<float>("1e39"), HasSubstr("fits a float"));
}

TEST(Json, NamesThePathOfWhatIsWrong) {
  const Error error = error_of(
      [] { from_json<Order>(R"({"items":[{"name":"a","price":1},{"name":"b","price":"1"}]})"); });
  EXPECT_EQ(error.field(), "items[1].price");
  EXPECT_EQ(error.message(), "items[1].price: expected a number, got a string");
  EXPECT_EQ(refusal_of<Order>(R"({"items":[{"name":"a"}]})"), "items[0].price: is required");
  EXPECT_EQ(refusal_of<Order>("[]"), "expected an object, got an array");
  EXPECT_EQ((refusal_of<std::array<int, 2>>("[1,2,3]")), "expected an array of length 2, got 3");
  EXPECT_EQ(refusal_of<Colour>(R"("pink")"),
            R"(expected one of "red", "green", "blue", got "pink")");
}

TEST(Json, KeepsDefaultsAndIgnoresUnknownFields) {
  EXPECT_EQ(from_json<Order>(R"({"other":[1,{}]})").note, "none");
  EXPECT_EQ(from_json<Order>(R"({"note":null})").note, std::nullopt);
}

TEST(Json, RefusesARepeatedKey) {
  EXPECT_EQ(refusal_of<Order>(R"({"note":"a","note":"b"})"), "note: is given more than once");
  EXPECT_EQ((refusal_of<std::map<int, int>>(R"({"1":1,"01":2})")), "01: is given more than once");
}

TEST(Json, SkipsAByteOrderMarkAndRefusesMalformedText) {
  EXPECT_EQ(from_json<int>("\uFEFF7"), 7);
  for (const char* json : {"", " ", "{", "1 2", "\"\xff\"", R"("\ud800")"}) {
    EXPECT_THAT(refusal_of<std::string>(json), HasSubstr("JSON"));
  }
}

TEST(Json, QuotesOnlyTheStartOfLongInput) {
  std::string text = "\n";
  for (int count = 0; count < 500; ++count) {
    text += "€";
  }
  const std::string message = refusal_of<Colour>(to_json("a" + text));
  EXPECT_THAT(message, EndsWith("€...\""));
  EXPECT_LT(message.size(), 200U);
  EXPECT_FALSE(message.contains('\n'));
}

TEST(Json, CapsNestingAlikeInBothDirections) {
  Tree tree;
  for (std::size_t depth = 2; depth < deepest_json; depth += 2) {
    tree = Tree{{tree}};
  }
  EXPECT_TRUE(from_json<Tree>(to_json(tree)) == tree);
  EXPECT_THAT(error_of([&] { to_json(Tree{{tree}}); }).message(), HasSubstr("more than 128 deep"));
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_THAT(refusal_of<Tree>(deep), HasSubstr("more than 128 deep"));
}

TEST(Json, ReadsSmallInputAfterLarge) {
  const std::string large(1'000'000, 'x');
  EXPECT_EQ(from_json<std::string>(to_json(large)), large);
  EXPECT_EQ(from_json<std::string>(R"("x")"), "x");
}

TEST(Json, LeavesTheBufferAsItWasWhenAValueCannotBeWritten) {
  for (const Item& item : {Item{"\xff", 1}, Item{"a", NAN}, Item{"a", INFINITY}}) {
    Buffer out("before");
    const Order order{{item}};
    const Error error = error_of([&] { write_json(type_of<Order>(), &order, out); });
    EXPECT_EQ(error.code(), Code::internal);
    EXPECT_EQ(error.field(), item.name == "a" ? "items[0].price" : "items[0].name");
    EXPECT_EQ(out.view(), "before");
  }
  enum class Few : int { one };
  EXPECT_THAT(error_of([] { to_json(Few{9}); }).message(), HasSubstr("no enumerator"));
}

TEST(Json, ReadsASecretAndNeverWritesIt) {
  const auto secret = from_json<Secret>(R"("hunter2")");
  EXPECT_EQ(secret.reveal(), "hunter2");
  EXPECT_EQ(error_of([&] { to_json(secret); }).message(), "cannot write a Secret as JSON");
  EXPECT_EQ(refusal_of<Secret>("1234"), "expected a string, got a number");
}

TEST(Json, ConvertsAClassThroughSaveAndLoad) {
  EXPECT_EQ(to_json(from_json<Endpoint>(R"("a:1")")), R"("a:1")");
  EXPECT_EQ(refusal_of<std::vector<Endpoint>>(R"(["a"])"), "[0]: a has no port");
  EXPECT_EQ(refusal_of<std::vector<Endpoint>>("[1]"), "[0]: expected a string, got a number");
}

TEST(Json, LetsLoadReadJsonInTurn) {
  struct Packed {
    std::string save() const { return to_json(numbers); }
    static Packed load(const std::string& json) { return {from_json<std::vector<int>>(json)}; }
    std::vector<int> numbers;
  };
  constexpr std::string_view json = R"(["[1,2,3,4,5,6]","[7]"])";
  EXPECT_EQ(to_json(from_json<std::vector<Packed>>(json)), json);
}

TEST(JsonText, ReplacesInvalidBytesAndEscapesControls) {
  Buffer out;
  write_json_text("é\xff\xe2\x82 \x1b\x7f\u009b\u2028", out);
  EXPECT_EQ(out.view(), "\"é\uFFFD\uFFFD\uFFFD \\u001b\\u007f\\u009b\\u2028\"");
}

}  // namespace
}  // namespace gyre::reflect
