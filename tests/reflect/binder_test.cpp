#include <gmock/gmock.h>

#include <gyre/core/time.hpp>
#include <gyre/reflect/binder.hpp>
#include <gyre/reflect/type.hpp>

#include "reflect/samples.hpp"

namespace gyre::reflect {
namespace {

using namespace samples;
using ::testing::ElementsAre;

struct Request {
  int id;
  bool verbose = false;
  double ratio = 0;
  Colour colour = Colour::red;
  Duration wait{};
  std::optional<int> limit;
  std::optional<std::string> name;
  std::vector<int> tags{7};
  std::optional<std::vector<std::string>> words;
  std::optional<Item> item;
};

class Binding : public ::testing::Test {
 protected:
  std::string refusal_of(std::string_view name, std::string_view text) {
    return error_of([&] { binder.set_text(name, text); }).message();
  }

  Request request{};
  Binder binder{type_of<Request>(), &request};
};

TEST_F(Binding, ParsesTextByTheTypeOfItsField) {
  EXPECT_TRUE(binder.set_text("id", "-12"));
  EXPECT_TRUE(binder.set_text("ratio", "0.5"));
  EXPECT_TRUE(binder.set_text("colour", "blue"));
  EXPECT_TRUE(binder.set_text("wait", "2s"));
  EXPECT_TRUE(binder.set_text("name", "123"));
  EXPECT_FALSE(binder.set_text("other", "1"));
  binder.finish();
  EXPECT_EQ(request.id, -12);
  EXPECT_EQ(request.ratio, 0.5);
  EXPECT_EQ(request.colour, Colour::blue);
  EXPECT_EQ(request.wait, Duration(2000));
  EXPECT_EQ(request.name, "123");
}

TEST_F(Binding, AcceptsTheUsualWordsForBooleans) {
  for (const auto& [text, meaning] : std::initializer_list<std::pair<const char*, bool>>{
           {"TRUE", true}, {"0", false}, {"Yes", true}, {"off", false}, {"", true}}) {
    Binder(type_of<Request>(), &request).set_text("verbose", text);
    EXPECT_EQ(request.verbose, meaning) << text;
  }
}

TEST_F(Binding, TakesEmptyTextAsAbsentUnlessTheOptionalIsAString) {
  binder.set_text("limit", "");
  binder.set_text("name", "");
  EXPECT_EQ(request.limit, std::nullopt);
  EXPECT_EQ(request.name, "");
}

TEST_F(Binding, AppendsToASequenceInPlaceOfItsDefault) {
  for (const char* text : {"1", "2"}) {
    binder.set_text("tags", text);
    binder.set_text("words", text);
  }
  EXPECT_THAT(request.tags, ElementsAre(1, 2));
  EXPECT_THAT(*request.words, ElementsAre("1", "2"));
  EXPECT_EQ(refusal_of("tags", "x"), R"(tags[2]: expected an integer, got "x")");
}

TEST_F(Binding, RefusesBadText) {
  EXPECT_EQ(refusal_of("id", "1x"), R"(id: expected an integer, got "1x")");
  EXPECT_EQ(refusal_of("id", ""), R"(id: expected an integer, got "")");
  EXPECT_THAT(refusal_of("id", "99999999999999999999"), ::testing::HasSubstr("to 2147483647"));
  EXPECT_THAT(refusal_of("ratio", "nan"), ::testing::HasSubstr("finite"));
  EXPECT_EQ(refusal_of("verbose", "2"), R"(verbose: expected true or false, got "2")");
  EXPECT_EQ(refusal_of("name", "\xff"), "name: expected text in UTF-8");
  EXPECT_EQ(refusal_of("item", "x"), "item: cannot be given as text; send it in JSON");
}

TEST_F(Binding, RefusesASecondValueForAScalar) {
  binder.set_text("id", "1");
  EXPECT_EQ(refusal_of("id", "2"), "id: is given more than once");
}

TEST_F(Binding, SkipsFieldsThatAreSealed) {
  binder.set_text("id", "1");
  binder.seal();
  binder.read_json(R"({"id":"ignored","tags":[2]})");
  binder.seal();
  EXPECT_TRUE(binder.set_text("tags", "3"));
  binder.set_text("limit", "4");
  binder.finish();
  EXPECT_EQ(request.id, 1);
  EXPECT_THAT(request.tags, ElementsAre(2));
  EXPECT_EQ(request.limit, 4);
}

TEST_F(Binding, ReportsAMissingFieldOnlyWhenFinished) {
  binder.read_json("{}");
  EXPECT_EQ(error_of([&] { binder.finish(); }).field(), "id");
}

TEST(TextFields, AreScalarsAndSequencesOfThem) {
  for (const Field& field : type_of<Request>().fields()) {
    EXPECT_EQ(is_text_field(field), field.name != "item") << field.name;
  }
}

}  // namespace
}  // namespace gyre::reflect
