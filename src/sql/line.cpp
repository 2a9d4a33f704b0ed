#include "sql/line.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <gyre/core/loop.hpp>

#include "sql/engine.hpp"

namespace gyre::sql {
namespace {

constexpr std::size_t most_shared = 128;
constexpr std::size_t most_in_batch = 2048;

// A statement that nobody waits for has this long to end, which saves its connection.
constexpr Duration grace{100};

bool comes_alone(const Request& request) {
  return request.statement->is_script || request.is_streamed;
}

void finish(Request& request) {
  request.stage = Request::Stage::done;
  request.line = nullptr;
  request.caller.wake_all();
}

void fail(Request& request, const gyre::Error& error) {
  request.failure = std::make_unique<gyre::Error>(error);
  finish(request);
}

gyre::Error blight_from(const gyre::Error& cause) {
  return {cause.code(), "the transaction has failed: " + cause.message()};
}

}  // namespace

Step<> Request::relieve() {
  while (is_streamed && !is_abandoned && ready_offset < ready.size()) {
    WaitQueue::Place place(driver);
    co_await place;
  }
  if (is_abandoned) {
    result.rows.clear();
  } else if (is_streamed) {
    std::swap(ready, result.rows);
    result.rows.clear();
    ready_offset = 0;
    caller.wake_all();
  } else if (result.rows.size() >= max_result) {
    throw gyre::Error(
        Code::internal,
        fmt::format("a result is larger than max_result, {} bytes; stream it", max_result));
  }
}

gyre::detail::Shared<Line> Line::start(Engine& engine, bool is_pinned) {
  const gyre::detail::Shared<Line> line(new Line(engine, is_pinned));
  engine.adopt(serve(line));
  return line;
}

bool Line::has_room() const {
  return phase_ < Phase::running && queue_.size() < most_shared &&
         (context_ == nullptr || !context_->is_cancelled());
}

void Line::submit(const SharedRequest& request) {
  if (phase_ == Phase::ended) {
    fail(*request, *blight_);
    return;
  }
  // A Cursor's reader that waits for this one would never let it start.
  for (const SharedRequest& running : batch_) {
    running->is_streamed = false;
    running->driver.wake_all();
  }
  request->stage = Request::Stage::queued;
  request->line = this;
  queue_.push_back(request);
  idle_.wake_all();
  cancel_timer();
}

void Line::abandon(Request& request) {
  request.is_abandoned = true;
  request.driver.wake_all();
  if (depth > 0 && request.statement->may_write && !blight_) {
    blight_ = blight_from({Code::cancelled, "one of its statements was cancelled"});
  }
  if (request.stage == Request::Stage::queued) {
    fail(request, {Code::cancelled, "the statement was withdrawn"});
    std::erase_if(queue_, [&](const SharedRequest& each) { return &*each == &request; });
  }
  watch_if_unwanted();
}

void Line::release() {
  is_pinned_ = false;
  idle_.wake_all();
  watch_if_unwanted();
}

void Line::watch_if_unwanted() {
  const auto is_unwanted = [](const SharedRequest& request) { return request->is_abandoned; };
  if (!is_pinned_ && phase_ != Phase::ended && std::ranges::all_of(queue_, is_unwanted) &&
      std::ranges::all_of(batch_, is_unwanted)) {
    engine_.loop().set_timer(*this, phase_ == Phase::waiting ? Duration::zero() : grace);
  }
}

void Line::on_timer() {
  if (context_ != nullptr && phase_ != Phase::connecting) {
    context_->cancel(Code::cancelled);
  }
}

Step<> Line::serve(gyre::detail::Shared<Line> line) {
  line->context_ = &Context::current();
  net::AnyPool::Lease lease(line->engine_.pool());
  try {
    co_await line->use(lease);
    line->end({Code::internal, "the transaction has ended"});
  } catch (...) {
    // A cancel names a session, not a statement, so the connection is not used again.
    if (!line->batch_.empty()) {
      line->engine_.interrupt(*static_cast<Connection*>(lease.connection.get()));
    }
    line->end(to_error(std::current_exception()));
  }
}

Step<> Line::use(net::AnyPool::Lease& lease) {
  co_await lease.acquire();
  phase_ = Phase::connecting;
  if (!lease.connection) {
    std::unique_ptr<Connection> opened = co_await engine_.connect();
    lease.fill(Erased(opened.release()));
  }
  Connection& connection = *static_cast<Connection*>(lease.connection.get());
  phase_ = Phase::running;
  while (is_pinned_ || !queue_.empty()) {
    take_batch();
    if (!batch_.empty()) {
      const TimePoint start = engine_.loop().read_clock();
      co_await connection.run(batch_);
      settle_batch(engine_.loop().read_clock() - start);
    } else if (is_pinned_) {
      WaitQueue::Place place(idle_);
      co_await place;
    }
  }
  if (!is_spoiled) {
    lease.keep();
  }
}

void Line::take_batch() {
  while (!queue_.empty() && batch_.size() < most_in_batch) {
    Request& next = *queue_.front();
    if (!batch_.empty() && (comes_alone(next) || comes_alone(*batch_.back()))) {
      return;
    }
    if (blight_ && next.role != Request::Role::rollback) {
      fail(next, *blight_);
    } else {
      next.stage = Request::Stage::sent;
      next.is_streamed = next.is_streamed && queue_.size() == 1;
      batch_.push_back(queue_.front());
    }
    queue_.pop_front();
  }
}

// After a failure in a transaction, MariaDB and SQLite may have ended it, and would commit each
// later statement by itself. So none is let through.
void Line::settle_batch(std::chrono::nanoseconds elapsed) {
  std::vector<SharedRequest> again;
  for (const SharedRequest& request : batch_) {
    Request::Result& result = request->result;
    if (result.was_stale && !request->is_provisional) {
      result = {};
    }
    if (!result.has_run && !request->is_abandoned) {
      request->stage = Request::Stage::queued;
      again.push_back(request);
      continue;
    }
    if (result.refusal && request->is_provisional && !blight_) {
      blight_ = blight_from(*result.refusal);
    } else if (!result.refusal && request->role == Request::Role::rollback) {
      blight_.reset();
    }
    request->statement->note_cost(elapsed / batch_.size());
    finish(*request);
  }
  batch_.clear();
  queue_.insert(queue_.begin(), again.begin(), again.end());
}

void Line::end(const gyre::Error& cause) {
  // One read that is too large for `max_result` ends the connection, but not the others that share
  // it.
  const auto is_too_large = [](const SharedRequest& request) {
    return request->result.rows.size() >= request->max_result;
  };
  const bool is_spoiled_by_one =
      cause.code() == Code::internal && std::ranges::any_of(batch_, is_too_large);
  for (const SharedRequest& request : std::exchange(batch_, {})) {
    const bool may_run_again = is_spoiled_by_one
                                   ? request->statement->is_plain_read && !is_too_large(request)
                                   : cause.code() == Code::unavailable && request->result.was_stale;
    if (may_run_again && !request->is_provisional && !request->is_abandoned) {
      request->result = {};
      start(engine_, false)->submit(request);
      continue;
    }
    const bool is_in_doubt = request->statement->may_write && !request->is_provisional;
    fail(*request, is_in_doubt ? gyre::Error(Code::outcome_unknown, cause.message()) : cause);
  }
  for (const SharedRequest& request : std::exchange(queue_, {})) {
    fail(*request, cause);
  }
  blight_ = cause;
  phase_ = Phase::ended;
  context_ = nullptr;
  cancel_timer();
}

}  // namespace gyre::sql
