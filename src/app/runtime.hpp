// What a worker has for its modules that outlasts their versions: its Sessions, and the way to
// those of other workers.
#pragma once

#include "app/session_host.hpp"

namespace gyre {

class Runtime {
 public:
  Runtime(Loop& loop, unsigned worker_index) : sessions_(loop), worker_index_(worker_index) {}

  Loop& loop() const { return sessions_.loop(); }
  SessionHost& sessions() { return sessions_; }
  unsigned worker_index() const { return worker_index_; }

  /// Without a transport, every Session is local.
  void set_transport(Transport* transport) { transport_ = transport; }
  bool is_local(Slot slot) const { return transport_ == nullptr || transport_->is_local(slot); }

  /// Takes a call to its owner. Returns the waiting call, or null and its outcome.
  HeldCall* submit(const Call& call, Outcome& outcome) {
    return transport_ != nullptr ? transport_->submit(call, outcome)
                                 : sessions_.submit(call, outcome);
  }

 private:
  SessionHost sessions_;
  unsigned worker_index_;
  Transport* transport_ = nullptr;
};

}  // namespace gyre
