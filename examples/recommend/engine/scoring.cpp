#include "engine/scoring.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/scoring.cpp"
#include <hwy/foreach_target.h>
// It must come second.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace recommend::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

HWY_INLINE float dot_one(const float* left, const float* right, std::size_t size) {
  const hn::CappedTag<float, lane_count> lanes;
  auto sum = hn::Zero(lanes);
  for (std::size_t index = 0; index < size; index += hn::Lanes(lanes)) {
    sum = hn::MulAdd(hn::LoadU(lanes, left + index), hn::LoadU(lanes, right + index), sum);
  }
  return hn::GetLane(hn::SumOfLanes(lanes, sum));
}

float dot_pair(const float* left, const float* right, std::size_t size) {
  return dot_one(left, right, size);
}

// Four rows share each load of the query, and their sums do not wait for each other.
void dot_run(std::span<const float> query, const float* rows, std::span<float> scores) {
  const hn::CappedTag<float, lane_count> lanes;
  const std::size_t size = query.size();
  for (; scores.size() >= 4; scores = scores.subspan(4), rows += 4 * size) {
    auto first = hn::Zero(lanes);
    auto second = first;
    auto third = first;
    auto fourth = first;
    for (std::size_t index = 0; index < size; index += hn::Lanes(lanes)) {
      const auto part = hn::LoadU(lanes, &query[index]);
      first = hn::MulAdd(part, hn::LoadU(lanes, rows + index), first);
      second = hn::MulAdd(part, hn::LoadU(lanes, rows + size + index), second);
      third = hn::MulAdd(part, hn::LoadU(lanes, rows + (2 * size) + index), third);
      fourth = hn::MulAdd(part, hn::LoadU(lanes, rows + (3 * size) + index), fourth);
    }
    scores[0] = hn::GetLane(hn::SumOfLanes(lanes, first));
    scores[1] = hn::GetLane(hn::SumOfLanes(lanes, second));
    scores[2] = hn::GetLane(hn::SumOfLanes(lanes, third));
    scores[3] = hn::GetLane(hn::SumOfLanes(lanes, fourth));
  }
  for (float& score : scores) {
    score = dot_one(query.data(), rows, query.size());
    rows += query.size();
  }
}

void dot_chosen(std::span<const float> query, const float* rows,
                std::span<const std::uint32_t> chosen, float* scores) {
  constexpr std::size_t floats_per_line = 16;
  for (const std::uint32_t row : chosen) {
    for (std::size_t index = 0; index < query.size(); index += floats_per_line) {
      __builtin_prefetch(rows + (row * query.size()) + index);
    }
  }
  for (const std::uint32_t row : chosen) {
    *scores++ = dot_one(query.data(), rows + (row * query.size()), query.size());
  }
}

// A true comparison has all its bits set, and so is -1.
void count_above(std::span<const float> scores, std::uint32_t* counts) {
  const hn::CappedTag<float, lane_count> lanes;
  const hn::RebindToUnsigned<decltype(lanes)> whole;
  for (std::size_t first = 0; first < scores.size(); first += hn::Lanes(lanes)) {
    const auto own = hn::LoadU(lanes, &scores[first]);
    auto count = hn::Zero(whole);
    for (const float other : scores) {
      const auto is_higher = hn::Gt(hn::Set(lanes, other), own);
      count = hn::Sub(count, hn::BitCast(whole, hn::VecFromMask(lanes, is_higher)));
    }
    hn::StoreU(count, whole, counts + first);
  }
}

}  // namespace
}  // namespace recommend::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace recommend {

HWY_EXPORT(dot_pair);
HWY_EXPORT(dot_run);
HWY_EXPORT(dot_chosen);
HWY_EXPORT(count_above);

float dot(std::span<const float> left, std::span<const float> right) {
  return HWY_DYNAMIC_DISPATCH(dot_pair)(left.data(), right.data(), left.size());
}

void score_run(std::span<const float> query, const float* rows, std::span<float> scores) {
  HWY_DYNAMIC_DISPATCH(dot_run)(query, rows, scores);
}

void score_chosen(std::span<const float> query, const float* rows,
                  std::span<const std::uint32_t> chosen, float* scores) {
  HWY_DYNAMIC_DISPATCH(dot_chosen)(query, rows, chosen, scores);
}

void count_higher(std::span<const float> scores, std::uint32_t* counts) {
  HWY_DYNAMIC_DISPATCH(count_above)(scores, counts);
}

}  // namespace recommend
#endif
