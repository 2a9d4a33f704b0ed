// What a Loop keeps for work that runs outside it, on other threads and in child processes. It
// holds no descriptor and no thread until it is used.
#pragma once

#include <optional>

#include <gyre/core/loop.hpp>

#include "core/inbox.hpp"
#include "core/reaper.hpp"
#include "core/thread_pool.hpp"

namespace gyre {

class Annex {
 public:
  Annex(Loop& loop, const LoopOptions& options);

  Inbox& inbox();
  Reaper& reaper() { return reaper_; }
  ThreadPool& pool(detail::Work work) { return work == detail::Work::cpu ? cpu_ : blocking_; }

 private:
  Loop& loop_;
  unsigned inbox_size_;
  // In this order, because a pool posts letters, and a letter or a job may own a child process.
  Reaper reaper_;
  std::optional<Inbox> inbox_;
  ThreadPool cpu_;
  ThreadPool blocking_;
};

}  // namespace gyre
