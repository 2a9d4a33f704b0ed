#include <gmock/gmock.h>

#include <array>
#include <memory>
#include <mutex>
#include <thread>

#include <gyre/core/time.hpp>
#include <gyre/reflect/json.hpp>

#include "reflect/required.hpp"
#include "reflect/samples.hpp"

namespace gyre::reflect {
namespace {

using namespace samples;
using ::testing::ElementsAre;

struct Page {
  struct Nested {
    int depth;
  };
  int hit() { return ++hits; }

  int hits = 0;
  Pool pool;
  Nested nested;
};

enum Plain { first, second };

template <class, class>
struct Outer {
  enum class Inner : std::int8_t { low = -16, high = 127 };
};

std::vector<std::string_view> names_of(const auto& items) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const auto& item : items) {
    names.push_back(item.name);
  }
  return names;
}

template <class T>
std::vector<std::string_view> required_names() {
  std::vector<std::string_view> names;
  for (std::size_t index = 0; const Field& field : type_of<T>().fields()) {
    if ((required_fields(type_of<T>()) & field_bit(index++)) != 0) {
      names.push_back(field.name);
    }
  }
  return names;
}

TEST(Names, KeepNamespacesExceptAnonymousOnes) {
  EXPECT_EQ(type_name<Item>(), "gyre::reflect::samples::Item");
  EXPECT_EQ(type_name<Page::Nested>(), "gyre::reflect::Page::Nested");
  EXPECT_EQ(type_name<std::vector<Page>>(), "std::vector<gyre::reflect::Page>");
  EXPECT_EQ(member_name<&Page::hit>(), "hit");
  EXPECT_EQ(member_name<&Page::hits>(), "hits");
}

TEST(Fields, AreNamedInLocalAndNestedStructs) {
  struct Local {
    std::optional<Duration> wait;
    std::array<int, 100'000> large;
    int größe;
  };
  static_assert(type_of<Local>().kind == Kind::record);
  EXPECT_THAT(names_of(type_of<Local>().fields()), ElementsAre("wait", "large", "größe"));
  EXPECT_EQ(type_of<Local>().fields()[2].offset, offsetof(Local, größe));
  EXPECT_THAT(names_of(type_of<Page::Nested>().fields()), ElementsAre("depth"));
}

TEST(Fields, LeaveOutHandles) {
  EXPECT_THAT(names_of(type_of<Page>().fields()), ElementsAre("hits", "nested"));
  EXPECT_EQ(to_json(Page{}), R"({"hits":0,"nested":{"depth":0}})");
}

TEST(Fields, AreAllVisitedWhateverTheirTypes) {
  struct Cmd {
    std::mutex mutex;
    std::unique_ptr<int> owned;
    Pool pool;
    const char* text;
  } cmd{};
  std::vector<std::string_view> names;
  for_each_field(cmd, [&]<class T>(std::string_view name, T& field) {
    names.push_back(name);
    if constexpr (Handle<T>) {
      field.inside = &cmd;
    }
  });
  EXPECT_THAT(names, ElementsAre("mutex", "owned", "pool", "text"));
  EXPECT_EQ(cmd.pool.inside, &cmd);
}

TEST(Types, ThatDoNotOwnTheirDataAreNotReflectable) {
  static_assert(!Reflectable<int*> && !Reflectable<std::string_view> && !Reflectable<int&>);
  static_assert(!Reflectable<std::span<int>> && !Reflectable<std::unique_ptr<int>>);
  static_assert(!Reflectable<Pool> && !Reflectable<void> && !Reflectable<TimePoint>);
  static_assert(Reflectable<Tree> && Reflectable<Endpoint> && Reflectable<std::tuple<>>);
}

TEST(Enumerators, AreFoundWithinTheStatedRange) {
  enum class Sparse { below = -17, lowest = -16, highest = 255, above = 256 };
  EXPECT_THAT(names_of(type_of<Sparse>().enumerators()), ElementsAre("lowest", "highest"));
  EXPECT_THAT(names_of(type_of<Plain>().enumerators()), ElementsAre("first", "second"));
  using Inner = Outer<int, std::pair<int, int>>::Inner;
  EXPECT_EQ(to_json(std::vector{Inner::low, Inner::high}), R"(["low","high"])");
}

TEST(Required, AreTheScalarsWithoutAnInitialiser) {
  struct Scalars {
    int offset;
    int zero = 0;
    bool flag;
    bool verbose = false;
    char mark = 0x5a;
    Colour colour;
    Colour red = Colour::red;
    Duration wait;
    Duration none{};
    ByteSize size;
    ByteSize empty{0};
    std::string name;
    std::string greeting = "hello";
    Secret secret;
    std::chrono::sys_seconds when;
  };
  EXPECT_THAT(required_names<Scalars>(),
              ElementsAre("offset", "flag", "colour", "wait", "size", "name", "secret", "when"));
}

TEST(Required, AreTheStructsAndClassesThatLackSomething) {
  struct Complete {
    int count = 0;
  };
  struct Compounds {
    std::optional<int> maybe;
    std::vector<int> list;
    Complete complete;
    Item item;
    Item preset{"pen", 0};
    Endpoint endpoint;
    Endpoint local = Endpoint::load("localhost:80");
    std::pair<int, int> pair;
    std::pair<int, int> range{0, 9};
  };
  EXPECT_THAT(required_names<Compounds>(), ElementsAre("item", "endpoint", "pair"));
}

TEST(Required, DoNotIncludeAFieldWhoseInitialiserVaries) {
  static int next = 0;
  struct Numbered {
    int number = next++;
  };
  EXPECT_THAT(required_names<Numbered>(), ElementsAre());
}

TEST(Required, AreTheSameOnEveryThread) {
  struct Raced {
    int needed;
    int spare = 0;
  };
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([] { EXPECT_THAT(required_names<Raced>(), ElementsAre("needed")); });
  }
}

}  // namespace
}  // namespace gyre::reflect
