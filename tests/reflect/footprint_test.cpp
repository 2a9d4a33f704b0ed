#include <gmock/gmock.h>

#include <array>
#include <deque>
#include <list>
#include <map>
#include <unordered_set>

#include <gyre/reflect/footprint.hpp>
#include <gyre/reflect/type.hpp>

#include "reflect/samples.hpp"

namespace gyre::reflect {
namespace {

using namespace samples;

template <class T>
Footprint footprint_of(const T& value) {
  return measure(type_of<T>(), &value);
}

auto is_about(std::size_t bytes) {
  return ::testing::AllOf(::testing::Ge(bytes), ::testing::Le(bytes + bytes / 4));
}

TEST(Footprint, IsNothingForValuesThatLieInPlace) {
  struct Counters {
    std::array<int, 8> counts;
    std::optional<double> mean;
    Pool pool;
  };
  EXPECT_FALSE(owns_heap(type_of<Counters>()));
  EXPECT_TRUE(owns_heap(type_of<Tree>()));
  EXPECT_EQ(footprint_of(Counters{}).bytes, 0U);
  EXPECT_EQ(footprint_of(Item{"short", 1}).bytes, 0U);
}

TEST(Footprint, CountsCapacityWithoutVisitingPlainElements) {
  std::vector<std::int64_t> numbers(10);
  numbers.reserve(1000);
  EXPECT_THAT(footprint_of(numbers).bytes, is_about(8000));
  EXPECT_EQ(footprint_of(numbers).visited, 1U);
  EXPECT_THAT(footprint_of(std::vector<bool>(8000)).bytes, is_about(1000));
  EXPECT_THAT(footprint_of(std::deque<std::int64_t>(1000)).bytes, is_about(8000));
}

TEST(Footprint, CountsNodesAndBuckets) {
  std::unordered_set<int> set;
  set.rehash(1000);
  EXPECT_THAT(footprint_of(set).bytes, is_about(8000));
  EXPECT_THAT(footprint_of(std::list<int>(100)).bytes, is_about(3200));
}

TEST(Footprint, FollowsKeysValuesAndSavedForms) {
  const std::string text(10'000, ':');
  const std::map<std::string, std::optional<Endpoint>> map{{text, Endpoint::load(text)}};
  EXPECT_THAT(footprint_of(map).bytes, is_about(20'000));
  EXPECT_EQ(footprint_of(map).visited, 5U);
}

}  // namespace
}  // namespace gyre::reflect
