#include "observe/totals.hpp"

#include <gmock/gmock.h>

#include <random>

#include <gyre/core/loop.hpp>

#include "observe/metric_page.hpp"

namespace gyre::metrics {
namespace {

constexpr Definition waits{Kind::histogram, "waits", "Waits.", {"where"}};

TEST(Totals, EstimateAQuantileWithinItsBucket) {
  Loop loop;
  series(loop, waits, {"a"}).observe(0.7, 100);
  Totals totals;
  totals.add(loop.service<Registry>().page());
  const FamilyTotal& family = *totals.find("waits");
  EXPECT_DOUBLE_EQ(family.quantile(family.series.begin()->second, 0.5), 0.75);
}

// Under ASan, since a worker's bug must not reach its master.
TEST(Totals, StayInsideAPageThatHasBeenOverwritten) {
  Loop loop;
  for (int index = 0; index < 20; ++index) {
    series(loop, waits, {std::to_string(index)}).observe(index);
    series(loop, {Kind::counter, "count", "Count.", {"of"}}, {std::to_string(index)}).add();
  }
  const std::uint64_t* whole = loop.service<Registry>().page();
  std::vector<std::uint64_t> page(words_for(page_size));
  std::mt19937 random(1);
  std::size_t shown = 0;
  for (int round = 0; round < 300; ++round) {
    std::copy_n(whole, whole[0], page.begin());
    for (int hit = 0; hit < 40; ++hit) {
      reinterpret_cast<char*>(page.data())[random() % (whole[0] * 8)] = static_cast<char>(random());
    }
    Totals totals;
    totals.retire(page.data());
    shown += totals.to_text().size();
  }
  EXPECT_GT(shown, 0U);
}

}  // namespace
}  // namespace gyre::metrics
