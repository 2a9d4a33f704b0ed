#include "journeys.hpp"

#include <algorithm>

namespace collect {
namespace {

using Steps = std::vector<std::string>;

std::uint32_t mark_of(std::string_view step) {
  return static_cast<std::uint32_t>(hash_of(step));
}

std::uint64_t key_of(const Steps& steps) {
  std::uint64_t key = 0;
  for (const std::string& step : steps) {
    key = hash_of(step, key);
  }
  return key;
}

// Steps that share a moment, as the seconds of a log do, count in the funnel's own order.
std::size_t depth_in(const Steps& steps, const std::vector<Journeys::Mark>& marks) {
  Journeys::Mark last{0, 0};
  for (std::size_t depth = 0; depth < steps.size(); ++depth) {
    const auto next =
        std::ranges::find_if(marks, [&, wanted = mark_of(steps[depth])](const auto& mark) {
          return mark.second == wanted && mark.first >= last.first && mark != last;
        });
    if (next == marks.end()) {
      return depth;
    }
    last = *next;
  }
  return steps.size();
}

}  // namespace

void Journeys::add(std::uint64_t visitor, const Event& event, const Options& options) {
  if (visitors.size() >= most_visitors || remembered >= most_visits) {
    forget_idlest();
  }
  Visitor& own = visitors[visitor];
  own.seen = ++seen;
  add_to_visits(own, event.time, options.visit_gap.count());

  const std::string_view step = event.is_view() ? event.page : event.name;
  std::vector<Mark> marks;
  std::vector<std::uint64_t> counted;
  for (const auto& [name, steps] : options.funnels) {
    if (std::ranges::find(steps, step) == steps.end() ||
        std::ranges::count(counted, key_of(steps)) > 0) {
      continue;
    }
    if (marks.empty()) {
      marks = own.marks;
      const Mark mark{event.time, mark_of(step)};
      marks.insert(std::ranges::upper_bound(marks, mark), mark);
    }
    std::vector<std::uint64_t>& reached = funnels[counted.emplace_back(key_of(steps))];
    reached.resize(steps.size());
    const std::size_t before = depth_in(steps, own.marks);
    const std::size_t after = depth_in(steps, marks);
    for (std::size_t depth = before; depth < after; ++depth) {
      ++reached[depth];
    }
  }
  // Once there are many, a mark is kept only if it has taken its visitor further.
  const auto goes_further = [&](const auto& funnel) {
    return depth_in(funnel.second, marks) > depth_in(funnel.second, own.marks);
  };
  if (!marks.empty() &&
      (marks.size() <= most_marks || std::ranges::any_of(options.funnels, goes_further))) {
    own.marks = std::move(marks);
  }
}

// A late event may lengthen a visit, or join two into one.
void Journeys::add_to_visits(Visitor& visitor, Time time, Time gap) {
  auto& own = visitor.visits;
  const auto first = std::ranges::lower_bound(own, time - gap, {}, &std::pair<Time, Time>::second);
  const auto end =
      std::find_if(first, own.end(), [&](const auto& visit) { return visit.first - time > gap; });
  std::pair joined(time, time);
  if (first != end) {
    joined = {std::min(time, first->first), std::max(time, std::prev(end)->second)};
  }
  visits = visits + 1 - static_cast<std::uint64_t>(end - first);
  remembered -= own.size();
  if (end - first == 1) {
    *first = joined;
  } else {
    own.insert(own.erase(first, end), joined);
  }
  if (own.size() > most_visits_of_one) {
    own.erase(own.begin());
  }
  remembered += own.size();
}

void Journeys::forget_idlest() {
  std::vector<std::uint64_t> ages;
  ages.reserve(visitors.size());
  for (const auto& [id, visitor] : visitors) {
    ages.push_back(visitor.seen);
  }
  const auto cut = ages.begin() + (std::ssize(ages) / 4);
  std::ranges::nth_element(ages, cut);
  std::erase_if(visitors, [&](const auto& entry) {
    const bool is_idle = entry.second.seen < *cut;
    remembered -= is_idle ? entry.second.visits.size() : 0;
    return is_idle;
  });
}

std::vector<std::uint64_t> Journeys::funnel(const Steps& steps) const {
  const auto found = funnels.find(key_of(steps));
  return found != funnels.end() ? found->second : std::vector<std::uint64_t>(steps.size());
}

}  // namespace collect
