#include "app/runtime.hpp"

#include <deque>

#include "app/cache_table.hpp"

namespace gyre {

Runtime::Runtime(Loop& loop, Setup setup)
    : setup_(std::move(setup)), sessions_(loop, [this] {
        std::shared_ptr<SessionStore> store = setup_.make_store();
        resource("durable", [&] { return store; });
        return store;
      }) {}

Runtime::~Runtime() = default;

void Runtime::on_new_table(unsigned worker_count) {
  setup_.worker_count = worker_count;
  for (const auto& [identity, kept] : resources_) {
    if (const std::shared_ptr<Resource> resource = kept.lock()) {
      resource->share_among(worker_count);
    }
  }
  if (!is_member()) {
    for (CacheTable& cache : caches_) {
      cache.forget_all();
    }
  }
}

Step<> Runtime::tell_all(Notice notice) {
  Step<> step = send_to_all(notice);
  step.frame().starts_when_cancelled = true;
  return step;
}

Step<> Runtime::send_to_all(Notice notice) {
  take(notice);
  std::deque<AwaitedCall> answers;
  if (transport_ != nullptr) {
    for (const WorkerId worker : transport_->other_members()) {
      AwaitedCall& answer = answers.emplace_back();
      answer.follow(transport_->notify(worker, notice, answer.outcome));
    }
  }
  for (AwaitedCall& answer : answers) {
    co_await answer.arrived;
    if (answer.outcome.code == Code::overloaded) {
      throw answer.outcome.error();
    }
  }
}

void Runtime::take(const Notice& notice) {
  for (CacheTable& cache : caches_) {
    if (cache.name() == notice.name && notice.kind == Notice::Kind::forget_key) {
      cache.forget(notice.payload);
    } else if (cache.name() == notice.name) {
      cache.forget_all();
    }
  }
}

void Runtime::add_cache(CacheTable& cache) {
  caches_.push_back(cache);
}

std::shared_ptr<Resource> Runtime::resource(
    const std::string& identity, const std::function<std::shared_ptr<Resource>()>& make) {
  std::erase_if(resources_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Resource> resource = resources_[identity].lock();
  if (!resource) {
    resource = make();
    resource->share_among(setup_.worker_count);
    resources_[identity] = resource;
  }
  return resource;
}

}  // namespace gyre
