// The time for which some work with etcd keeps failing. It paces the tries, and logs the start and
// the end, not each try.
#pragma once

#include <string>

#include "core/backoff.hpp"

namespace gyre::cluster {

class Outage {
 public:
  /// `work` is for the log, as in "renewing the lease".
  Outage(std::string work, Backoff backoff) : work_(std::move(work)), backoff_(backoff) {}

  bool is_on() const { return code_ != Code::ok; }

  /// Notes a failure, and waits until the next try is due. Throws only on cancellation.
  Step<> sit_out(std::exception_ptr failure);
  void end();

 private:
  std::string work_;
  Backoff backoff_;
  /// Of the failure that was last logged.
  Code code_ = Code::ok;
};

}  // namespace gyre::cluster
