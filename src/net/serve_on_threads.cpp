#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <thread>

#include <gyre/core/loop.hpp>
#include <gyre/core/scope.hpp>
#include <gyre/net/listener.hpp>

#include "core/signal_block.hpp"
#include "net/attend.hpp"

namespace gyre::net {
namespace {

class LoopThread {
 public:
  LoopThread(Io io, const ListenOptions& options, ConnectionHandler handler)
      : options_(options), handler_(std::move(handler)) {
    sigset_t all;
    sigfillset(&all);
    const SignalBlock inherited(all);
    std::promise<LoopHandle> started;
    std::future<LoopHandle> handle = started.get_future();
    thread_ = std::jthread(&LoopThread::run, this, io, std::move(started));
    handle_ = handle.get();
  }

  ~LoopThread() {
    handle_.post_completion([this] { loop_->stop(); });
  }

  std::size_t load() const { return load_.load(std::memory_order_relaxed); }

  // The limit on descriptors bounds how many can be on their way.
  void pass(Descriptor socket) {
    load_.fetch_add(1, std::memory_order_relaxed);
    handle_.post_completion(
        [this, owned = std::move(socket)]() mutable { scope_->adopt(serve(std::move(owned))); });
  }

 private:
  void run(Io io, std::promise<LoopHandle> started) {
    std::optional<Loop> loop;
    try {
      loop.emplace(LoopOptions{.io = io});
      loop_ = &*loop;
      started.set_value(loop->handle());
    } catch (...) {
      started.set_exception(std::current_exception());
      return;
    }
    Scope scope(*loop);
    scope_ = &scope;
    loop->run();
    scope.cancel();
    gyre::run(*loop, scope.join());
  }

  Step<> serve(Descriptor socket) {
    co_await attend(open_accepted(std::move(socket), options_), handler_);
    load_.fetch_sub(1, std::memory_order_relaxed);
  }

  const ListenOptions& options_;
  ConnectionHandler handler_;
  std::atomic<std::size_t> load_ = 0;
  // The thread's own.
  Loop* loop_ = nullptr;
  Scope* scope_ = nullptr;
  LoopHandle handle_;
  std::jthread thread_;
};

}  // namespace

Step<> serve_on_threads(Listener& listener, unsigned count, ConnectionHandler handler) {
  if (count == 0) {
    throw Error(Code::internal, "serve_on_threads needs at least one thread");
  }
  const bool is_epoll = Context::current().loop().backend_name() == std::string_view("epoll");
  std::deque<LoopThread> threads;
  while (threads.size() < count) {
    threads.emplace_back(is_epoll ? Io::epoll : Io::auto_, listener.options(), handler);
  }
  while (true) {
    Descriptor socket = co_await listener.accept_descriptor();
    std::ranges::min_element(threads, {}, &LoopThread::load)->pass(std::move(socket));
  }
}

}  // namespace gyre::net
