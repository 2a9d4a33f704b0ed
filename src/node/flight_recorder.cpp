#include "node/flight_recorder.hpp"

#include <dlfcn.h>
#include <link.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <bit>
#include <cerrno>
#include <csignal>

#include "core/presence.hpp"
#include "core/signal_stack.hpp"
#include "node/meters.hpp"

namespace gyre::node {
namespace {

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

// For the handlers, which use nothing that locks or allocates.
constinit BlackBox* black_box = nullptr;
// A forked child has the handlers and the memory too.
constinit pid_t owner = 0;
constinit std::array<struct sigaction, NSIG> earlier_actions{};

// The handler's own frames come first, and end with the one that the signal has interrupted.
_Unwind_Reason_Code add_frame(_Unwind_Context* frame, void* data) {
  Incident& incident = *static_cast<Incident*>(data);
  const std::uint32_t count = incident.frame_count;
  int is_interrupted = 0;
  const std::uintptr_t next = _Unwind_GetIPInfo(frame, &is_interrupted);
  if (count == 0 && is_interrupted == 0) {
    return _URC_NO_REASON;
  }
  if (next == 0 && count > 0) {
    return _URC_END_OF_STACK;
  }
  const std::uintptr_t address = is_interrupted != 0 ? next : next - 1;
  dl_find_object found{};
  const bool is_known = _dl_find_object(std::bit_cast<void*>(address), &found) == 0;
  incident.frames[count].offset = address - (is_known ? found.dlfo_link_map->l_addr : 0);
  incident.frames[count].object.set(is_known ? found.dlfo_link_map->l_name : "?");
  incident.frame_count = count + 1;
  return count + 1 < incident.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Each part is there as soon as it is written, in case the next meets the damage and faults too.
void record(Incident& incident) {
  const Activity* present = Presence::activity();
  const Activity activity = present != nullptr ? *present : Activity();
  incident.trace_id_high = activity.trace.id_high;
  incident.trace_id_low = activity.trace.id_low;
  incident.cmd.set(activity.cmd);
  const Subject session = activity.session != nullptr ? *activity.session : Subject();
  incident.session_type.set(session.name);
  incident.session_method.set(session.part);
  incident.session_key.set(session.key);
  incident.frame_count = 0;
  _Unwind_Backtrace(add_frame, &incident);
}

// After a call to where there is no code, the unwinder can start only from the caller.
void leave_wild_call([[maybe_unused]] mcontext_t& machine) {
#ifdef __x86_64__
  greg_t* registers = machine.gregs;
  if (dl_find_object found{};
      _dl_find_object(std::bit_cast<void*>(registers[REG_RIP]), &found) != 0) {
    registers[REG_RIP] = *std::bit_cast<greg_t*>(registers[REG_RSP]) - 1;
    registers[REG_RSP] += sizeof(greg_t);
  }
#endif
}

void on_crash(int signal, siginfo_t* details, void* context) {
  Incident& crash = black_box->crash;
  if (getpid() == owner && crash.mark.exchange(1) == 0) {
    crash.signal = signal;
    crash.fault_address =
        details->si_code > 0 ? std::bit_cast<std::uintptr_t>(details->si_addr) : 0;
    mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
    const mcontext_t as_it_was = machine;
    leave_wild_call(machine);
    record(crash);
    machine = as_it_was;
  }
  // A fault happens again when this returns, so the core dump shows it as it was.
  sigaction(signal, &earlier_actions[signal], nullptr);
  if (details->si_code <= 0 || signal == SIGTRAP) {
    raise(signal);
  }
}

// Whatever SA_RESTART says, a handler ends a sleep or a poll with EINTR (signal(7)). Stepping back
// to the `syscall` instruction, with its number in place again, repeats the call.
void resume([[maybe_unused]] SystemCall call, [[maybe_unused]] ucontext_t& context) {
#ifdef __x86_64__
  greg_t* registers = context.uc_mcontext.gregs;
  if (registers[REG_RAX] == -EINTR &&
      registers[REG_RIP] == static_cast<greg_t>(call.next_instruction)) {
    registers[REG_RIP] -= 2;
    registers[REG_RAX] = static_cast<greg_t>(call.number);
  }
#endif
}

void on_stall(int /*signal*/, siginfo_t* details, void* context) {
  const int error_number = errno;
  if (const std::int64_t since = black_box->busy_since; since != 0) {
    black_box->stall.mark = 0;
    record(black_box->stall);
    black_box->stall.mark = since;
  }
  resume(std::bit_cast<SystemCall>(details->si_value.sival_ptr),
         *static_cast<ucontext_t*>(context));
  errno = error_number;
}

// A crash may come at any time until the process ends, so none of this is ever undone.
BlackBox& install(const Descriptor& vitals) {
  static const auto& shared =
      *new Mapping(vitals, 0, Vitals::metrics_offset, Mapping::Access::write);
  black_box = static_cast<BlackBox*>(shared.data());
  [[maybe_unused]] static const auto& signal_stack = *new SignalStack;
  owner = getpid();
  struct sigaction action{};
  sigaddset(&action.sa_mask, stall_signal());
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  action.sa_sigaction = on_crash;
  for (const int signal : crash_signals) {
    sigaction(signal, &action, &earlier_actions[signal]);
  }
  action.sa_sigaction = on_stall;
  sigaction(stall_signal(), &action, nullptr);
  return *black_box;
}

}  // namespace

FlightRecorder::FlightRecorder(Loop& loop, const Descriptor& vitals)
    : loop_(loop), box_(install(vitals)) {
  loop.service<metrics::Registry>().share(vitals, Vitals::metrics_offset);
  lag_ = metrics::series(loop, meters::loop_lag);
  loop.watch_turns(this);
}

FlightRecorder::~FlightRecorder() {
  loop_.watch_turns(nullptr);
}

void FlightRecorder::on_turn_began(TimePoint now) {
  began_ = now;
  box_.busy_since.store(now.time_since_epoch().count(), std::memory_order_relaxed);
}

void FlightRecorder::on_turn_ended(TimePoint now) {
  constexpr auto relaxed = std::memory_order_relaxed;
  box_.busy_since.store(0, relaxed);
  box_.busy_nanoseconds.store(box_.busy_nanoseconds.load(relaxed) + (now - began_).count(),
                              relaxed);
  lag_.observe(metrics::in_seconds(now - began_));
}

}  // namespace gyre::node
