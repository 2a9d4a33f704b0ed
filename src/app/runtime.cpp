#include "app/runtime.hpp"

#include <fmt/core.h>

#include <deque>

#include "app/cache_table.hpp"
#include "app/cmd_run.hpp"
#include "app/feed.hpp"
#include "app/version.hpp"

namespace gyre {

Runtime::Runtime(Loop& loop, Setup setup)
    : setup_(std::move(setup)), sessions_(loop, setup_.worker_index, [this] {
        std::shared_ptr<SessionStore> store = setup_.make_store();
        resource("durable", [&] { return store; });
        return store;
      }) {
  feeds_ = std::make_unique<Feeds>(*this);
}

Runtime::~Runtime() = default;

void Runtime::adopt(const Version& version) {
  version_ = &version;
  sessions_.adopt(version);
  feeds_->adopt(version);
  // So that their series are there before their first runs.
  for (const Cmd& cmd : version.cmds()) {
    if (!cmd.protocol.starts_with("app.")) {
      CmdMeter::of(cmd);
    }
  }
}

void Runtime::start() {
  sessions_.keeper().start();
  if (transport_ != nullptr && feeds_->is_in_use()) {
    transport_->watch_members();
  }
}

void Runtime::on_worker_lost(WorkerId worker) {
  feeds_->join_again(
      [&](const TopicPlan& /*plan*/, Slot slot) { return owner_of(slot) == worker; });
  feeds_->doubt(in_cluster(node_id(), worker));
}

HeldCall* Runtime::serve(const Call& call, Outcome& outcome) {
  if (const Cmd* cmd = version_->find_service(call.type)) {
    return &served_calls_.begin(*cmd, call);
  }
  outcome = Outcome::failure(Code::unimplemented,
                             fmt::format("no module on the chosen node serves {}", call.type));
  return nullptr;
}

void Runtime::post(WorkerId worker, const Notice& notice) {
  if (worker == worker_id()) {
    take(notice);
  } else if (node_of(worker) != node_id()) {
    cluster_->post(worker, notice);
  } else {
    transport_->post(in_node(worker), notice);
  }
}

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
  if (cluster_ != nullptr) {
    cluster_->post_to_all(notice);
  }
  Step<> here = tell_members(notice);
  here.frame().starts_when_cancelled = true;
  co_await std::move(here);
  if (cluster_ != nullptr) {
    co_await cluster_->until_all_have_taken();
  }
}

Step<> Runtime::tell_members(Notice notice) {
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
  switch (notice.kind) {
    case Notice::Kind::forget_key:
    case Notice::Kind::forget_all:
      for (CacheTable& cache : caches_) {
        if (cache.name() == notice.name || notice.name.empty()) {
          notice.kind == Notice::Kind::forget_key ? cache.forget(notice.payload)
                                                  : cache.forget_all();
        }
      }
      break;
    case Notice::Kind::bulletin:
      feeds_->take(notice);
      break;
    case Notice::Kind::for_user:
      on_notice_for_user(notice);
      break;
    case Notice::Kind::mark:
      break;
  }
}

CmdMeter& Runtime::meter_for(const Cmd& cmd) {
  std::unique_ptr<CmdMeter>& meter = meters_[{cmd.protocol, cmd.route}];
  meter = meter ? std::move(meter) : std::make_unique<CmdMeter>(loop(), cmd);
  return *meter;
}

Call Runtime::from_peer(Call call) {
  if (call.cause.cmd != last_peers_cmd_) {
    const auto found = peers_cmds_.find(call.cause.cmd);
    last_peers_cmd_ =
        *(found != peers_cmds_.end() ? found : peers_cmds_.emplace(call.cause.cmd).first);
  }
  call.cause.cmd = last_peers_cmd_;
  return call;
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
