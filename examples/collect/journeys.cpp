#include "journeys.hpp"

#include <algorithm>

namespace collect {
namespace {

using Steps = std::vector<std::string>;

// Each funnel has marks of its own, so a new one starts with none.
std::uint32_t mark_of(std::string_view step, std::uint64_t funnel) {
  return static_cast<std::uint32_t>(hash_of(step, funnel));
}

std::uint64_t key_of(const Steps& steps) {
  std::uint64_t key = 0;
  for (const std::string& step : steps) {
    key = hash_of(step, key);
  }
  return key;
}

// Steps that share a moment, as the seconds of a log do, count in the funnel's own order.
std::size_t depth_in(const Steps& steps, std::uint64_t key,
                     const std::vector<Journeys::Mark>& marks) {
  Journeys::Mark last{0, 0};
  for (std::size_t depth = 0; depth < steps.size(); ++depth) {
    const auto next =
        std::ranges::find_if(marks, [&, wanted = mark_of(steps[depth], key)](const auto& mark) {
          return mark.second == wanted && mark.first >= last.first && mark != last;
        });
    if (next == marks.end()) {
      return depth;
    }
    last = *next;
  }
  return steps.size();
}

// A step without a query stands for its page with any.
Steps::const_iterator step_of(const Event& event, const Steps& steps) {
  const auto exact = std::ranges::find(steps, event.is_view() ? event.page : event.name);
  return exact != steps.end() || !event.is_view()
             ? exact
             : std::ranges::find(steps, event.page.substr(0, event.page.find('?')));
}

}  // namespace

void Journeys::add(std::uint64_t visitor, const Event& event, const Options& options) {
  if (visitors.size() >= most_visitors || remembered >= most_visits) {
    forget_idlest();
  }
  Visitor& own = visitors[visitor];
  own.seen = ++seen;
  add_to_visits(own, event.time, options.visit_gap.count());
  for (const auto& [name, steps] : options.funnels) {
    if (const auto step = step_of(event, steps); step != steps.end()) {
      add_to_funnel(own, steps, *step, event.time);
    }
  }
}

void Journeys::add_to_funnel(Visitor& visitor, const Steps& steps, std::string_view step,
                             Time time) {
  const std::uint64_t key = key_of(steps);
  const Mark mark{time, mark_of(step, key)};
  std::vector<Mark>& marks = visitor.marks;
  if (std::ranges::binary_search(marks, mark)) {
    return;
  }
  const std::size_t before = depth_in(steps, key, marks);
  const auto added = marks.insert(std::ranges::upper_bound(marks, mark), mark);
  const std::size_t after = depth_in(steps, key, marks);
  std::vector<std::uint64_t>& reached = funnels[key];
  reached.resize(steps.size());
  for (std::size_t depth = before; depth < after; ++depth) {
    ++reached[depth];
  }
  // Once there are many, a mark is kept only if it has taken its visitor further.
  if (marks.size() > most_marks && after == before) {
    marks.erase(added);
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
  erase_if(visitors, [&](const auto& entry) {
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
