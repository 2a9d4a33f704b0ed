#include "grpc/open_call.hpp"

namespace gyre::grpc {
namespace {

constexpr std::size_t most_replayed = std::size_t{256} * 1024;
constexpr int most_openings = 4;

}  // namespace

OpenCall::OpenCall(ClientEngine& engine, const MethodInfo& method, const CallOptions& options)
    : loop_(Context::current().loop()),
      engine_(engine.shared_from_this()),
      path_(method.path),
      key_(options.key),
      errand_(engine.prepare({path_, method.is_safe, nullptr}, options)),
      compresses_(errand_.is_compressed) {
  if (options.timeout) {
    errand_.deadline = later(loop_.read_clock(), *options.timeout);
  }
  loop_.set_timer(timer_, errand_.deadline);
}

Step<> OpenCall::begin(Buffer request) {
  has_ended_ = !request.empty();
  replay_ = std::move(request);
  return open();
}

Step<> OpenCall::open() {
  const auto conclude = [](OpenCall* call) {
    call->is_opening_ = false;
    call->waiters_.wake_all();
  };
  const std::unique_ptr<OpenCall, decltype(conclude)> opening(this);
  is_opening_ = true;
  stream_ = co_await engine_->open(errand_, key_, waiters_);
  ++openings_;
  stream_->stream().output().append(replay_->view());
  if (has_ended_) {
    stream_->stream().end_output();
  }
  if (own_failure_) {
    stream_->fail(*own_failure_);
  }
}

bool OpenCall::must_reopen() const {
  return stream_->stream().was_refused() && replay_ && !own_failure_ &&
         (is_opening_ || openings_ < most_openings);
}

void OpenCall::judge() {
  if (!must_reopen()) {
    stream_->judge(engine_->backends(), loop_.now());
  }
}

bool OpenCall::goes_on() {
  if (stream_->stream().has_head()) {
    replay_.reset();
  }
  const Status* status = must_reopen() || stream_->is_inflating() ? nullptr : stream_->status();
  judge();
  if (status != nullptr && status->code != StatusCode::ok) {
    throw ClientEngine::error_of(errand_.method, *status,
                                 errand_.method.is_safe || stream_->stream().was_refused());
  }
  return status == nullptr;
}

Step<> OpenCall::await_news(bool is_reading) {
  if (must_reopen() && !is_opening_) {
    co_await open();
  } else if (is_reading && stream_->is_inflating()) {
    co_await yield();
  } else {
    WaitQueue::Place place(waiters_);
    co_await place;
  }
}

Step<bool> OpenCall::read_next(detail::Incoming reply) {
  while (!(stream_->has_message() && stream_->take(reply))) {
    if (!goes_on()) {
      co_return false;
    }
    co_await gyre::detail::at_once(await_news(true));
  }
  judge();
  co_return true;
}

Step<> OpenCall::read_only(detail::Incoming reply) {
  while (!(stream_->has_only_message() && stream_->take(reply))) {
    if (!goes_on()) {
      throw Error(Code::internal, "a Stream was finished twice");
    }
    co_await gyre::detail::at_once(await_news(true));
  }
  judge();
}

Step<Metadata> OpenCall::metadata() {
  while (!stream_->stream().has_head() && goes_on()) {
    co_await gyre::detail::at_once(await_news(false));
  }
  co_return received().metadata;
}

Step<bool> OpenCall::write_next(detail::Outgoing request) {
  if (has_ended_) {
    throw Error(Code::internal, "a Stream was written to after its end");
  }
  if (stream_->stream().has_head() || (replay_ && replay_->size() + request.size > most_replayed &&
                                       !must_reopen() && !is_opening_)) {
    replay_.reset();
  }
  Buffer& out = stream_->stream().output();
  const std::size_t before = out.size();
  write_message(request, compresses_, out);
  if (replay_) {
    replay_->append(out.view().substr(before));
  }
  return until_drained();
}

Step<bool> OpenCall::until_drained() {
  while (goes_on() && (must_reopen() || stream_->stream().is_congested())) {
    co_await gyre::detail::at_once(await_news(false));
  }
  co_return goes_on();
}

void OpenCall::end() {
  has_ended_ = true;
  stream_->stream().end_output();
}

// Replies that have all come can still be read.
void OpenCall::fail(Status status) {
  if (!stream_ || must_reopen() || stream_->status() == nullptr) {
    own_failure_ = std::move(status);
    if (stream_) {
      stream_->fail(*own_failure_);
    }
  }
}

}  // namespace gyre::grpc
