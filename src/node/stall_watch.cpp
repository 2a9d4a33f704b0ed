#include "node/stall_watch.hpp"

#include <fmt/core.h>

#include <bit>
#include <csignal>
#include <fstream>

#include "node/meters.hpp"

namespace gyre::node {
namespace {

using namespace std::chrono_literals;

constexpr Duration time_to_answer = 250ms;
// A report costs a process, and a worker that is too busy may stall in every turn.
constexpr Duration pause_between_reports = 1s;

// proc(5): its number, six arguments, the stack pointer and the program counter; or else "running".
SystemCall system_call_of(pid_t process) {
  std::ifstream file(fmt::format("/proc/{}/syscall", process));
  std::uint16_t number = 0;
  std::uint64_t last = 0;
  file >> number >> std::hex;
  for (int field = 0; field < 8; ++field) {
    file >> last;
  }
  return file ? SystemCall{last & 0xffff'ffff'ffff, number} : SystemCall{};
}

}  // namespace

StallWatch::StallWatch(Loop& loop, const NodeSettings& settings, std::list<Child>& children,
                       IncidentLog& incidents)
    : loop_(loop),
      settings_(settings),
      children_(children),
      incidents_(incidents),
      stalls_(metrics::series(loop, meters::stalls)) {
  loop.set_timer(*this, Duration::zero());
}

// A turn that begins after this look cannot be too long before the next. A debugger would stop at
// the signal, so none is sent if a worker may hang for ever.
void StallWatch::on_timer() {
  TimePoint next = later(loop_.read_clock(), std::min<Duration>(settings_.stall_after, 1s));
  for (const Child& child : children_) {
    if (child.vitals() && settings_.hang_timeout != forever) {
      next = std::min(next, look_at(child, watched_[child.id()]));
    }
  }
  loop_.set_timer(*this, next);
}

TimePoint StallWatch::look_at(const Child& child, Watched& watched) {
  const BlackBox& box = child.vitals()->box();
  const TimePoint now = loop_.now();
  const std::int64_t turn = box.busy_since;
  const auto so_far = [&](std::int64_t since) {
    return std::chrono::floor<Duration>(now - TimePoint(Clock::duration(since)));
  };
  if (watched.asked_until) {
    const bool has_answered = box.stall.mark == watched.turn;
    if (!has_answered && turn == watched.turn && now < *watched.asked_until) {
      return now + 1ms;
    }
    watched.asked_until.reset();
    if (has_answered || turn == watched.turn) {
      watched.next_report = now + pause_between_reports;
      incidents_.report_stall(child, has_answered ? &box.stall : nullptr, so_far(watched.turn));
    }
  }
  if (turn <= 0 || turn == watched.turn) {
    return never;
  }
  if (so_far(turn) < settings_.stall_after) {
    return later(now, settings_.stall_after - std::max(so_far(turn), Duration::zero()));
  }
  stalls_.add();
  watched.turn = turn;
  if (now < watched.next_report) {
    return never;
  }
  watched.asked_until = now + time_to_answer;
  sigqueue(child.pid(), stall_signal(),
           {.sival_ptr = std::bit_cast<void*>(system_call_of(child.pid()))});
  return now + 1ms;
}

}  // namespace gyre::node
