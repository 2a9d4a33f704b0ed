#include "app/cmd_run.hpp"

#include <gyre/observe/log.hpp>

#include "app/meters.hpp"
#include "app/runtime.hpp"
#include "app/version.hpp"
#include "core/presence.hpp"

namespace gyre {

CmdMeter::CmdMeter(Loop& its_loop, const Cmd& cmd)
    : loop(its_loop),
      recorder(loop.service<trace::Recorder>()),
      protocol(cmd.protocol.substr(cmd.protocol.starts_with("app.") ? 4 : 0)),
      route(cmd.route),
      seconds(metrics::series(loop, meters::cmd_seconds, {protocol, route})) {}

CmdMeter& CmdMeter::attach(const Cmd& cmd) {
  cmd.meter = &cmd.version->runtime().meter_for(cmd);
  return *cmd.meter;
}

// If several took no longer together than the first bucket holds, so did each. Otherwise one of
// them is taken to have been slow, and the next are timed singly.
void CmdRun::count_untimed() {
  constexpr double first_bound = metrics::latency_bounds.front();
  const double taken = metrics::in_seconds(meter_->loop.read_clock() - start_);
  const double count = std::exchange(untimed_, 0);
  if (taken <= first_bound) {
    meter_->seconds.observe(taken / count, count);
  } else {
    meter_->seconds.observe(taken);
    meter_->seconds.observe(0, count - 1);
  }
  meter_->is_quick = taken * most_untimed * 2 <= first_bound * count;
}

void CmdRun::begin_span() {
  const bool is_asked = meter_->protocol != "schedule";
  span_.begin(activity_, is_asked ? trace::Kind::server : trace::Kind::internal, meter_->route);
  span_.set("network.protocol.name", meter_->protocol);
}

void CmdRun::count_failure(std::string_view code, bool is_own_fault) {
  metrics::series(meter_->loop, meters::cmd_failures, {meter_->protocol, meter_->route, code})
      .add();
  span_.set("error.type", code);
  if (is_own_fault) {
    span_.fail(code);
  }
}

void CmdRun::log_failure(const Error& error, std::string_view request_id) const {
  const Presence presence(activity_);
  const auto write = [&](auto... more) {
    (error.code() == Code::internal ? log::error : log::warning)(
        "Cmd failed", {{"protocol", meter_->protocol},
                       {"route", meter_->route},
                       {"code", name_of(error.code())},
                       {"error", error.message()},
                       more...,
                       log::Field::lines("stack", error.stack() + meter_->route)});
  };
  if (request_id.empty()) {
    write();
  } else {
    write(log::Field("request_id", request_id));
  }
}

}  // namespace gyre
