// What a Cmd's structs say beyond their types, and the document that is derived from them.

#include <fmt/core.h>

#include <cmath>
#include <map>

#include <gyre/jwt.hpp>

#include "reflect/shape.hpp"
#include "reflect/state.hpp"
#include "support/process.hpp"
#include "support/service_test.hpp"

namespace gyre::testing {
namespace {

struct Guest {
  std::string name;
  std::optional<int> age;

  static void constrain(gyre::Rules<Guest> rules) {
    rules(&Guest::name).length(1, 5);
    rules(&Guest::age).range(0, 120);
  }
};

struct Booking {
  int first_day;
  int last_day;
  std::vector<Guest> guests;
  std::vector<std::string> wishes;

  static void constrain(gyre::Rules<Booking> rules) {
    rules(&Booking::first_day).range(1).check("must be odd", [](int day) { return day % 2 != 0; });
    rules(&Booking::guests).count(1, 4);
    rules(&Booking::wishes).count(0, 200).each().length(2);
    rules.check(&Booking::last_day, "must not be before first_day",
                [](const Booking& booking) { return booking.last_day >= booking.first_day; });
  }
};

struct Profile {
  std::string name;
  std::optional<std::string> motto;
};

struct ProfileChange {
  std::uint8_t id;
  std::optional<std::string> name;  // absent or null: leave it
  gyre::Patch<std::string> motto;   // absent: leave it; null: clear it

  static void constrain(Rules<ProfileChange> rules) { rules(&ProfileChange::motto).length(0, 9); }
};

Profile change_profile(const ProfileChange& change) {
  Profile profile{"ada", "onward"};
  profile.name = change.name.value_or(profile.name);
  change.motto.apply_to(profile.motto);
  return profile;
}

enum class Season { summer, winter };

struct Inquiry {
  Season season;
  int limit = 10;
  std::optional<float> rating;
  std::vector<std::string> tag;

  static void constrain(Rules<Inquiry> rules) {
    rules(&Inquiry::limit).range(1, 100);
    rules(&Inquiry::rating).range(0.1F, 5);
  }
};

struct Wing {
  std::vector<Wing> wings;
  std::map<Season, std::optional<Guest>> keepers;
  std::pair<bool, Duration> opening;
  std::optional<std::chrono::system_clock::time_point> built;
};

void hotel_module(App& app) {
  app.cmd("GET /openapi.json", gyre::http::OpenApi({.title = "Hotel", .version = "2.1"}));
  app.cmd("GET /staff.json", http::OpenApi({.under = "/staff"}));
  app.cmd("POST /bookings", [](const Booking& booking) { return booking.guests.size(); });
  app.cmd("PUT /guests", [](const std::vector<Guest>& /*guests*/) {});
  app.cmd("GET /rooms", [](const Inquiry& /*inquiry*/) { return std::optional<Wing>(); });
  app.cmd("PATCH /profiles/{id}", change_profile);
  app.cmd("DELETE /profiles/{name}", [](const Guest& /*guest*/) { return http::Response(); });
  app.cmd("/staffroom", [](http::Body /*body*/) { return "any"; });
  app.group("/staff").use(jwt<Profile>("staff")).cmd("GET /me", [] { return "me"; });
}

class Hotel : public ServiceTest {
 protected:
  Hotel() { start(hotel_module, fmt::format("[jwt.staff]\nsecret = '{:032}'", 7)); }

  Reply ask(std::string_view method, std::string_view target, std::string_view body) {
    return connect().ask(method, target, body);
  }
};

template <class T>
std::string faults_of(const T& value) {
  return error_from([&] { validate(value); }).message();
}

TEST_F(Hotel, BrokenRulesAnswer422WithEveryFieldAtFault) {
  EXPECT_EQ(ask("POST", "/bookings",
                R"({"first_day":1,"last_day":1,"guests":[{"name":"ééééé","age":120}]})")
                .body,
            "1");
  const Reply reply = ask("POST", "/bookings",
                          R"({"first_day":0,"last_day":-1,"wishes":["ok","x"],)"
                          R"("guests":[{"name":"ada"},{"name":"","age":121}]})");
  EXPECT_EQ(reply.status, 422);
  EXPECT_THAT(
      reply.body,
      HasSubstr(R"("code":"unprocessable","detail":"first_day: must be at least 1; wishes[1]: )"));
  EXPECT_THAT(reply.body,
              ::testing::EndsWith(
                  R"("errors":[{"field":"first_day","detail":"must be at least 1"},)"
                  R"({"field":"wishes[1]","detail":"must have at least 2 characters"},)"
                  R"({"field":"last_day","detail":"must not be before first_day"},)"
                  R"({"field":"guests[1].name","detail":"must have from 1 to 5 characters"},)"
                  R"({"field":"guests[1].age","detail":"must be from 0 to 120"}]})"));

  EXPECT_THAT(get("/rooms?season=winter&limit=101").body,
              HasSubstr("limit: must be from 1 to 100"));
  EXPECT_THAT(ask("PUT", "/guests", R"([{"name":""}])").body, HasSubstr(R"("field":"[0].name")"));
  EXPECT_EQ(ask("POST", "/bookings", R"({"first_day":"one"})").status, 400);
}

TEST_F(Hotel, APatchTellsAbsentFromNull) {
  EXPECT_EQ(ask("PATCH", "/profiles/1", R"({"name":"eve"})").body,
            R"({"name":"eve","motto":"onward"})");
  EXPECT_EQ(ask("PATCH", "/profiles/1", R"({"motto":null})").body,
            R"({"name":"ada","motto":null})");
  EXPECT_EQ(ask("PATCH", "/profiles/1?motto=up", "").body, R"({"name":"ada","motto":"up"})");
  EXPECT_THAT(ask("PATCH", "/profiles/1", R"({"motto":"far too long"})").body,
              HasSubstr("motto: must have at most 9 characters"));
}

TEST(Patch, KeepsItsThreeStatesInJsonAndInState) {
  struct Note {
    Patch<std::string> text;
  };
  for (const std::string json : {"{}", R"({"text":null})", R"({"text":"a"})"}) {
    EXPECT_EQ(to_json(from_json<Note>(json)), json);
  }
  EXPECT_TRUE(from_json<Note>(R"({"text":null})").text.is_null());
  EXPECT_EQ(to_json(Note{"a"}), R"({"text":"a"})");
  Buffer state;
  const Note absent;
  reflect::write_state(reflect::type_of<Note>(), &absent, state, R"("later":1)");
  EXPECT_EQ(state.view(), R"({"later":1})");
  EXPECT_EQ(reflect::shape_of(reflect::type_of<Patch<int>>()),
            reflect::shape_of(reflect::type_of<std::optional<int>>()));
}

struct Extremes {
  std::uint64_t large = UINT64_MAX - 1;
  double ratio = 0;
  Secret password{"long enough"};
  std::map<std::string, std::vector<std::optional<int>>> scores;

  static void constrain(Rules<Extremes> rules) {
    rules(&Extremes::large).range(1, UINT64_MAX - 1);
    rules(&Extremes::ratio).range(0, 0.5);
    rules(&Extremes::password).length(8);
    rules(&Extremes::scores).count(0, 1).each().each().range(7, 7);
  }
};

TEST(Rules, ReachEveryDepthAndAreExactAtTheEdges) {
  validate(Extremes{});
  validate(Inquiry{.season = Season::summer, .rating = 0.1F});
  EXPECT_EQ(faults_of(Extremes{UINT64_MAX, NAN, Secret("short"), {{"a", {7, {}, 8}}, {"b", {}}}}),
            "large: must be from 1 to 18446744073709551614; ratio: must be from 0 to 0.5; "
            "password: must have at least 8 characters; scores: must have at most 1 element; "
            "scores.a[2]: must be 7");
  EXPECT_EQ(faults_of(Booking{2, 2}),
            "first_day: must be odd; guests: must have from 1 to 4 elements");
  EXPECT_EQ(faults_of(std::pair(1, Wing{.wings = {Wing{.keepers = {{Season::winter, Guest{}}}}}})),
            "[1].wings[0].keepers.winter.name: must have from 1 to 5 characters");
  EXPECT_EQ(error_from([] { validate(std::vector<Guest>(1000)); }).faults().size(), 100U);
}

TEST_F(Hotel, TheOpenApiDocumentFollowsTheRoutesAndTheirStructs) {
  const std::string document = get("/openapi.json").body;
  const auto expect = [&](std::string_view part) {
    EXPECT_THAT(document, HasSubstr(std::string(part)));
  };
  expect(R"({"openapi":"3.1.0","info":{"title":"Hotel","version":"2.1"})");
  expect(R"("/bookings":{"post":{"requestBody":{"required":true,"content":{"application/json":)"
         R"({"schema":{"$ref":"#/components/schemas/Booking"}}}},"responses":{"200":)");
  expect(
      R"("Guest":{"type":"object","properties":{"name":{"type":"string","minLength":1,"maxLength":5},)"
      R"("age":{"anyOf":[{"type":"integer","format":"int32","minimum":0,"maximum":120},)"
      R"({"type":"null"}]}},"required":["name"]})");
  expect(R"("minimum":1,"description":"must be odd"})");
  expect(R"("wishes":{"type":"array","items":{"type":"string","minLength":2},"maxItems":200})");
  expect(
      R"({"name":"season","in":"query","required":true,"schema":{"type":"string","enum":["summer","winter"]}})");
  expect(R"("minimum":1,"maximum":100,"default":10})");
  expect(R"("schema":{"type":"number","format":"float","minimum":0.1,"maximum":5})");
  expect(R"("wings":{"type":"array","items":{"$ref":"#/components/schemas/Wing"}})");
  expect(R"("minItems":2,"maxItems":2})");
  expect(R"(schemas/Wing"}}}},"404":)");
  // Two routes that name one parameter differently share a path.
  expect(R"("/profiles/{id}":{"delete":{"parameters":[{"name":"id","in":"path")");
  expect(R"("minimum":0,"maximum":255}}],"requestBody":{"required":false,"content":)"
         R"({"application/json":{"schema":{"type":"object","properties":{"name":)");
  expect(R"("put":{"requestBody":{"content":{"*/*":{}}},"responses":{"200":)");
  expect(R"("/staff/me":{"get":{"security":[{"bearer":[]}])");
  EXPECT_THAT(document, Not(HasSubstr("/openapi.json")));

  Process node({"node", "-p", "Object.keys(JSON.parse(process.argv[1]).paths).join()",
                get("/staff.json").body});
  node.wait();
  EXPECT_EQ(node.output(), "/staff/me\n");
}

}  // namespace
}  // namespace gyre::testing
