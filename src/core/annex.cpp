#include "core/annex.hpp"

namespace gyre {

using detail::Work;

Annex::Annex(Loop& loop, const LoopOptions& options)
    : loop_(loop),
      inbox_size_(options.inbox_size),
      reaper_(loop),
      cpu_(loop, Work::cpu, options.offload_threads, options.offload_queue),
      blocking_(loop, Work::blocking, options.blocking_threads, options.offload_queue) {}

Inbox& Annex::inbox() {
  return inbox_ ? *inbox_ : inbox_.emplace(loop_, inbox_size_);
}

LoopHandle Loop::handle() {
  return annex_->inbox().handle();
}

std::size_t Loop::offloaded_count() const {
  return annex_->pool(Work::cpu).size() + annex_->pool(Work::blocking).size();
}

// Both pools are told before either is waited for, so that their jobs wind down side by side.
void Loop::finish_offloaded() {
  for (const Work work : {Work::cpu, Work::blocking}) {
    annex_->pool(work).cancel_all();
  }
  for (const Work work : {Work::cpu, Work::blocking}) {
    annex_->pool(work).join();
  }
}

}  // namespace gyre
