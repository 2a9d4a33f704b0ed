#include "node/monitor.hpp"

#include <climits>

#include <gyre/core/offload.hpp>

#include "app/meters.hpp"
#include "app/module.hpp"
#include "app/wall_clock.hpp"
#include "node/meters.hpp"
#include "node/own_program.hpp"
#include "node/symbols.hpp"
#include "reflect/wording.hpp"

namespace gyre::node {
namespace {

using namespace std::chrono_literals;
using metrics::FamilyTotal;
using metrics::Totals;
using Values = std::vector<double>;

constexpr std::size_t most_remarks = 30;
constexpr std::size_t most_cmds = 20;
constexpr Duration shortest_window = 500ms;
constexpr Duration longest_window = 5s;

void add_to(Values& sums, const Values& values, double factor = 1) {
  sums.resize(values.size());
  std::ranges::transform(sums, values, sums.begin(),
                         [&](double sum, double value) { return sum + (factor * value); });
}

// Each series of the family, less what it was before.
FamilyTotal growth_of(std::string_view name, const Totals& before, const Totals& after) {
  const FamilyTotal* old = before.find(name);
  FamilyTotal growth = after.find(name) != nullptr ? *after.find(name) : FamilyTotal();
  for (auto& [labels, values] : growth.series) {
    if (old != nullptr && old->series.contains(labels)) {
      add_to(values, old->series.at(labels), -1);
    }
  }
  return growth;
}

void add_loads(Overview& view, const Totals& before, const Totals& after, double seconds) {
  const FamilyTotal runs = growth_of(gyre::meters::cmd_seconds.name, before, after);
  const FamilyTotal failures = growth_of(gyre::meters::cmd_failures.name, before, after);
  const auto load_of = [&](const Values& values, std::string_view labels, double total) {
    Overview::Load load{runs.count(values) / seconds, 0, runs.quantile(values, 0.5),
                        runs.quantile(values, 0.99), total};
    for (auto each = failures.series.lower_bound(std::string(labels));
         each != failures.series.end() && each->first.starts_with(labels); ++each) {
      load.failures_per_second += each->second[0] / seconds;
    }
    return load;
  };
  Values all;
  double total = 0;
  for (const auto& [labels, values] : runs.series) {
    const double own_total = runs.count(after.find(runs.name)->series.at(labels));
    add_to(all, values);
    total += own_total;
    if (const auto parts = metrics::split_labels(labels); parts.size() == 2 && own_total > 0) {
      view.cmds.push_back({parts[0], parts[1], load_of(values, labels, own_total)});
    }
  }
  view.load = all.empty() ? Overview::Load() : load_of(all, "", total);
  std::ranges::sort(view.cmds, {}, [](const Overview::Cmd& cmd) {
    return std::tuple(-cmd.load.per_second, -cmd.load.total, std::string_view(cmd.route));
  });
  view.cmds.resize(std::min(view.cmds.size(), most_cmds));
  const FamilyTotal lag = growth_of(meters::loop_lag.name, before, after);
  view.lag_p99 = lag.series.empty() ? 0 : lag.quantile(lag.series.begin()->second, 0.99);
  view.stall_count = after.find(meters::stalls.name)->series.begin()->second[0];
}

}  // namespace

Monitor::Monitor(Loop& loop, const RunFolder& folder, const Release& release,
                 std::list<Child>& children, Totals retired)
    : loop_(loop),
      folder_(folder),
      release_(release),
      children_(children),
      retired_(std::move(retired)),
      incidents_(loop, folder),
      stall_watch_(loop, release.settings, children, incidents_) {
  metrics::series(loop, meters::restarts);
  keep_own_remarks();
}

void Monitor::take(const Child& child, News news) {
  hot_keys_[child.id()] = {loop_.now(), std::move(news.hot_keys)};
  keep(std::move(news.remarks));
}

void Monitor::keep(std::vector<log::Remark> remarks) {
  for (log::Remark& remark : remarks) {
    std::vector<log::Remark>& kept =
        remark.message == IncidentLog::stall_message ? stalls_ : errors_;
    const auto place =
        std::ranges::lower_bound(kept, remark.time, std::greater(), &log::Remark::time);
    kept.insert(place, std::move(remark));
    kept.resize(std::min(kept.size(), most_remarks));
  }
}

void Monitor::keep_own_remarks() {
  keep(log::take_remarks());
  loop_.set_timer(remark_timer_, news_period);
}

void Monitor::on_gone(const Child& child) {
  retired_.retire(child.vitals()->metrics());
  incidents_.report_crash(child);
}

Step<Totals> Monitor::totals() {
  std::vector<std::shared_ptr<const Vitals>> living;
  for (const Child& child : children_) {
    if (child.vitals()) {
      living.push_back(child.vitals());
    }
  }
  const auto serving = std::ranges::count(children_, Child::State::serving, &Child::state);
  metrics::series(loop_, meters::workers).set(static_cast<double>(serving));
  metrics::series(loop_, meters::version).set(release_.number);
  Totals start = retired_;
  start.add(loop_.service<metrics::Registry>().page());
  return offload_blocking(
      [](Totals all, const std::vector<std::shared_ptr<const Vitals>>& workers) {
        for (const auto& vitals : workers) {
          all.add(vitals->metrics());
        }
        return all;
      },
      std::move(start), std::move(living));
}

Totals Monitor::legacy() const {
  Totals all = retired_;
  all.retire(loop_.service<metrics::Registry>().page());
  return all;
}

Step<Monitor::Sample> Monitor::take_sample() {
  Sample sample{loop_.read_clock()};
  for (const Child& child : children_) {
    if (const auto& vitals = child.vitals()) {
      const std::int64_t ended_turns = vitals->box().busy_nanoseconds;
      const std::int64_t since = vitals->box().busy_since;
      sample.busy_nanoseconds[child.pid()] =
          ended_turns + (since > 0 ? sample.time.time_since_epoch().count() - since : 0);
    }
  }
  sample.totals = co_await totals();
  co_return sample;
}

std::vector<HotKey> Monitor::hot_keys() {
  std::erase_if(hot_keys_, [&](const auto& each) {
    return each.second.first + (2 * news_period) < loop_.now();
  });
  std::vector<HotKey> all;
  for (const auto& [worker, told] : hot_keys_) {
    all.insert(all.end(), told.second.begin(), told.second.end());
  }
  std::ranges::sort(all, std::greater(), &HotKey::calls);
  all.resize(std::min(all.size(), HotKeys::most_shown));
  return all;
}

// Those who ask at about the same time share the samples.
Step<Overview> Monitor::overview(std::function<Status()> status) {
  const Mutex::Guard turn = co_await one_overview_.lock();
  if (!later_ || loop_.now() - later_->time > longest_window) {
    earlier_.reset();
    later_ = co_await take_sample();
    co_await sleep(shortest_window);
  }
  if (!earlier_ || loop_.now() - later_->time >= shortest_window) {
    Sample latest = co_await take_sample();
    earlier_ = std::exchange(later_, std::move(latest));
  }
  keep(log::take_remarks());
  Overview view{.status = status(),
                .time = wall_now(),
                .hot_keys = hot_keys(),
                .errors = errors_,
                .stalls = stalls_};
  const double seconds = metrics::in_seconds(later_->time - earlier_->time);
  add_loads(view, earlier_->totals, later_->totals, seconds);
  for (const Status::Worker& worker : view.status.workers) {
    const Clock::duration busy(later_->busy_nanoseconds[worker.pid] -
                               earlier_->busy_nanoseconds[worker.pid]);
    view.busy.push_back(std::clamp(metrics::in_seconds(busy) / seconds, 0.0, 1.0));
  }
  if (const auto& linked = linked_module()) {
    view.modules.push_back({linked->name, build_id_of(own_program)});
  }
  for (std::size_t index = 0; index < release_.settings.modules.size(); ++index) {
    view.modules.push_back({reflect::valid_text(release_.settings.modules[index].text, PATH_MAX),
                            build_id_of(release_.module_copy(folder_, index))});
  }
  co_return view;
}

Step<> Monitor::poll_until(Duration limit, std::function<bool()> condition) {
  for (const TimePoint end = loop_.now() + limit; !condition() && loop_.now() < end;) {
    co_await sleep(2ms);
  }
}

Step<std::vector<Inspection>> Monitor::inspect() {
  const Mutex::Guard turn = co_await one_inspection_.lock();
  std::ranges::for_each(children_, &Child::ask_for_inspection);
  co_await poll_until(2s, [&] {
    return std::ranges::all_of(children_, [](Child& child) {
      return child.pid() == 0 || child.inspection().has_answered;
    });
  });
  std::vector<Inspection> all;
  for (Child& child : children_) {
    if (child.pid() != 0) {
      all.emplace_back(std::exchange(child.inspection(), {})).worker = child.index();
    }
  }
  std::ranges::sort(all, {}, &Inspection::worker);
  co_return all;
}

Step<> Monitor::finish() {
  return poll_until(5s, [this] { return incidents_.is_idle(); });
}

}  // namespace gyre::node
