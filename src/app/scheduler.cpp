#include "app/scheduler.hpp"

#include <fmt/core.h>

#include <gyre/app/service.hpp>
#include <gyre/core/combine.hpp>
#include <gyre/observe/log.hpp>

#include "app/cmd_run.hpp"
#include "app/runtime.hpp"
#include "app/version.hpp"
#include "app/wall_clock.hpp"

namespace gyre {
namespace builtin {

struct Roll {
  using IsHandle = void;
  static Roll inject(const Injection& injection) { return {&injection.version.runtime()}; }

  bool has_left(WorkerId worker) const {
    const Cluster* cluster = runtime->cluster();
    return cluster != nullptr && node_of(worker) != 0 && !cluster->has_node(node_of(worker));
  }

  const Runtime* runtime = nullptr;
};

// Every worker asks this Session for each tick, and the first to ask runs it.
struct Rota {
  bool claim(WallTime tick, WorkerId worker, WallTime until) {
    // A worker asks only when it is not running the Cmd, so its own claim is from before a crash.
    if (tick <= last_tick || (tick < held_until && worker != holder && !roll.has_left(holder))) {
      return false;
    }
    *this = {tick, worker, until, roll};
    return true;
  }

  void release(WorkerId worker) { held_until = worker == holder ? 0 : held_until; }

  WallTime last_tick = 0;
  WorkerId holder = 0;
  WallTime held_until = 0;
  Roll roll;
};

}  // namespace builtin

namespace {

using builtin::Rota;

// So that a change to the wall clock is noticed.
constexpr Duration longest_sleep = std::chrono::seconds(10);

struct Plan {
  Version& version;
  std::string name;
  Schedule schedule;
  const Cmd* cmd;
};

void log_miss(const Plan& plan, const Error& error) {
  log::warning("a scheduled Cmd may miss a tick",
               {{"schedule", plan.name}, {"error", error.message()}});
}

Step<> run_cmd(const Plan& plan) {
  CmdRun run(Context::current().inherited().activity);
  run.begin(*plan.cmd);
  try {
    co_await timeout(*plan.schedule.time_limit, detail::call_service(&plan.cmd, {}));
  } catch (...) {
    const Error error = to_error(std::current_exception());
    run.count_failure(error);
    run.log_failure(error);
  }
}

std::string_view rota_type(Per per) {
  static const std::string of_node = fmt::format("{}Rota", SessionKind::of_node);
  return per == Per::node ? of_node : reflect::type_name<Rota>();
}

template <auto Method, class... Arguments>
detail::OutgoingCall rota_call(const Plan& plan, CallMode mode, Arguments... arguments) {
  return builtin_call<Method>(rota_type(plan.schedule.per), plan.name, mode, arguments...);
}

Step<bool> claim(const Plan& plan, WallTime tick, WorkerId self) {
  auto call = rota_call<&Rota::claim>(plan, CallMode::create, tick, self,
                                      wall_after(tick, *plan.schedule.time_limit));
  co_return detail::decode<bool>((co_await perform_call(plan.version.runtime(), call))->view());
}

Step<> run_tick(Plan plan, WallTime tick) {
  Runtime& runtime = plan.version.runtime();
  const WorkerId self = runtime.worker_id();
  try {
    if (plan.schedule.per == Per::worker) {
      co_await run_cmd(plan);
    } else if (co_await claim(plan, tick, self)) {
      co_await run_cmd(plan);
      // Not awaited, since a swap may have cancelled this Step.
      post_call(runtime, nullptr, rota_call<&Rota::release>(plan, CallMode::if_exists, self));
    }
  } catch (const Error& error) {
    log_miss(plan, error);
  }
  runtime.progress_of(plan.name).is_running = false;
}

// A claim names its worker, which has no id in the cluster until its node has joined.
bool may_run(const Plan& plan) {
  const Runtime& runtime = plan.version.runtime();
  const bool is_outside = runtime.cluster() != nullptr && runtime.node_id() == 0;
  return runtime.has_role(plan.schedule.role) && !(is_outside && plan.schedule.per == Per::cluster);
}

Step<> keep_time(Plan plan) {
  Runtime::Progress& progress = plan.version.runtime().progress_of(plan.name);
  const WallTime period = plan.schedule.every.count();
  // After a swap it goes on from the old version's last tick, so that none falls between the two.
  progress.last_tick = progress.last_tick != 0 ? progress.last_tick : wall_now();
  while (true) {
    const WallTime now = wall_now();
    const WallTime tick = now - (now % period);
    if (tick > progress.last_tick && !progress.is_running && may_run(plan)) {
      try {
        plan.version.background().adopt(run_tick(plan, tick), false);
        progress.is_running = true;
      } catch (const Error& error) {
        log_miss(plan, error);
      }
    }
    progress.last_tick = std::max(progress.last_tick, now);
    co_await sleep(std::min(Duration(period - (now % period)), longest_sleep));
  }
}

}  // namespace

void add_schedule(Version& version, const std::string& name, Schedule schedule) {
  const std::string table = fmt::format(R"(schedule."{}")", name);
  version.document().read(table, reflect::type_of<Schedule>(), &schedule);
  schedule.time_limit =
      schedule.time_limit.value_or(std::max<Duration>(schedule.every, std::chrono::seconds(30)));
  if (schedule.every <= Duration::zero() || *schedule.time_limit <= Duration::zero()) {
    throw Error(Code::invalid_argument,
                fmt::format(R"({}: every and time_limit of the schedule "{}" must be above 0)",
                            version.document().where(table), name));
  }
  const Cmd* cmd = version.find_cmd(Cmd::as_scheduled, name);
  if (cmd->input != nullptr) {
    throw Error(Code::internal, fmt::format(R"(give the scheduled Cmd "{}" no parameters)", name));
  }
  if (version.find_session(rota_type(schedule.per)) == nullptr) {
    SessionType type = detail::describe_session<Rota>();
    type.name = rota_type(schedule.per);
    version.add_session(type,
                        {detail::describe_method<Rota, &Rota::claim>(),
                         detail::describe_method<Rota, &Rota::release>()},
                        {});
  }
  version.background().adopt(keep_time({version, name, schedule, cmd}), true);
}

}  // namespace gyre
