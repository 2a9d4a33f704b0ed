#include "node/swapper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "app/snapshot_format.hpp"
#include "node/meters.hpp"

namespace gyre::node {
namespace {

constexpr Duration probation = std::chrono::seconds(30);

// The top-level keys that only a restart changes.
constexpr std::array<std::string_view, 13> fixed_keys{
    "listen", "tls",    "proxy_from", "route_by", "listener", "workers", "state_dir",
    "io",     "accept", "offload",    "durable",  "admin",    "cluster"};

std::string_view key_of(const reflect::Override& given) {
  return std::string_view(given.assignment).substr(0, given.assignment.find('='));
}

Source combine(Source running, Source given) {
  for (reflect::Override& added : given.overrides) {
    std::erase_if(running.overrides,
                  [&](const auto& each) { return key_of(each) == key_of(added); });
    running.overrides.push_back(std::move(added));
  }
  running.file = given.file.empty() ? running.file : given.file;
  return running;
}

bool have_same_bytes(const std::string& left, const std::string& right) {
  std::ifstream first(left, std::ios::binary);
  std::ifstream second(right, std::ios::binary);
  const auto next_block = [](std::ifstream& file) {
    std::string block(std::size_t{64} << 10, '\0');
    block.resize(static_cast<std::size_t>(file.read(block.data(), std::ssize(block)).gcount()));
    return block;
  };
  while (first || second) {
    if (next_block(first) != next_block(second)) {
      return false;
    }
  }
  return true;
}

// Removes the copies of a release that does not come to be used.
struct CopiesGuard {
  ~CopiesGuard() {
    if (release != nullptr) {
      release->remove_copies(folder);
    }
  }

  const RunFolder& folder;
  const Release* release;
};

}  // namespace

Step<Release> Swapper::make_release(Source given, std::string program, Lines& changes) {
  Source source = combine(crew_.release().source, std::move(given));
  reflect::Document document = reflect::Document::load(source.file, source.overrides);
  Lines held_back;
  for (const std::string& key : document.differences(crew_.release().own_document)) {
    const std::string_view top = std::string_view(key).substr(0, key.find('.'));
    if (std::ranges::find(fixed_keys, top) != fixed_keys.end()) {
      held_back.push_back(fmt::format("not changed: {} needs {}", key,
                                      top == "workers" ? "gyre scale" : "a restart"));
    }
  }
  NodeSettings::read(document);
  for (const std::string_view key : fixed_keys) {
    document.keep(key, crew_.release().document);
  }
  Release next(next_number(), std::move(source), std::move(document));
  CopiesGuard guard{crew_.folder(), &next};
  next.copy_modules(crew_.folder());
  co_await next.copy_snapshots(crew_.folder(), &crew_.release());
  co_await try_out(next, std::move(program));
  changes = describe_changes(next);
  changes.insert(changes.end(), held_back.begin(), held_back.end());
  guard.release = nullptr;
  co_return next;
}

Step<> Swapper::try_out(Release& next, std::string program) {
  next.manifest = co_await crew_.try_out(next, std::move(program));
  history_.check(crew_.release().manifest, next.manifest);
  check_with_others(next.manifest);
}

Lines Swapper::describe_changes(const Release& next) const {
  const Release& running = crew_.release();
  Lines lines;
  for (std::size_t index = 0; index < next.settings.modules.size(); ++index) {
    if (index >= running.settings.modules.size() ||
        !have_same_bytes(running.module_copy(crew_.folder(), index),
                         next.module_copy(crew_.folder(), index))) {
      lines.push_back("new code: " + next.settings.modules[index].text);
    }
  }
  for (const auto& [name, snapshot] : next.settings.snapshot) {
    const auto id_in = [&](const Release& release) {
      return snapshot::id_of(
          snapshot::read_header(crew_.folder().snapshot_copy(release.number, name)));
    };
    if (!running.settings.snapshot.contains(name) || id_in(running) != id_in(next)) {
      lines.push_back(fmt::format("new Snapshot: {}, with the id {}", name, id_in(next)));
    }
  }
  const auto list_missing = [&](const Manifest& from, const Manifest& in, std::string_view word) {
    for (const std::string& route : from.routes) {
      if (!in.routes.contains(route)) {
        lines.push_back(fmt::format("{} Cmd: {}", word, route));
      }
    }
    for (const auto& [type, versions] : from.sessions) {
      if (!in.sessions.contains(type)) {
        lines.push_back(fmt::format("{} Session: {}", word, type));
      } else if (&from == &next.manifest && *in.sessions.at(type).rbegin() != *versions.rbegin()) {
        lines.push_back(
            fmt::format("changed Session: {}, version {}", type, versions.rbegin()->first));
      }
    }
  };
  list_missing(next.manifest, running.manifest, "added");
  list_missing(running.manifest, next.manifest, "removed");
  for (const std::string& key : next.document.differences(running.document)) {
    lines.push_back("changed setting: " + key);
  }
  return lines;
}

Step<Lines> Swapper::reload(Source given) {
  Lines changes;
  Release next = co_await make_release(std::move(given), own_program, changes);
  changes = co_await swap_to(std::move(next), std::move(changes));
  co_return changes;
}

Release Swapper::copy_of_previous() {
  if (!previous_) {
    throw Error(Code::conflict, "there is no earlier version to return to");
  }
  history_.check(crew_.release().manifest, previous_->manifest);
  check_with_others(previous_->manifest);
  return copy_of(*previous_, previous_->source.live);
}

Release Swapper::copy_of(const Release& original, std::vector<reflect::Override> live) {
  Release copy = original.with_live(next_number(), std::move(live));
  copy.manifest = original.manifest;
  copy.copy_modules(crew_.folder(), &original);
  copy.share_snapshots(crew_.folder(), original);
  return copy;
}

Step<Release> Swapper::make_live_release(std::vector<reflect::Override> live) {
  Release next = copy_of(crew_.release(), std::move(live));
  CopiesGuard guard{crew_.folder(), &next};
  co_await try_out(next, own_program);
  guard.release = nullptr;
  co_return next;
}

Step<> Swapper::try_live(std::vector<reflect::Override> live) {
  (co_await make_live_release(std::move(live))).remove_copies(crew_.folder());
}

Step<Lines> Swapper::swap_live(std::vector<reflect::Override> live) {
  Release next = co_await make_live_release(std::move(live));
  Lines changes = describe_changes(next);
  changes = co_await swap_to(std::move(next), std::move(changes));
  co_return changes;
}

Step<Lines> Swapper::roll_back() {
  Release next = copy_of_previous();
  Lines changes = describe_changes(next);
  changes = co_await swap_to(std::move(next), std::move(changes));
  probation_end_ = {};
  co_return changes;
}

// Workers may keep crashing while this goes on, so it does not wait for them to prepare.
Step<Lines> Swapper::roll_back_after_crash() {
  Release next = copy_of_previous();
  const Lines changes = describe_changes(next);
  const Release bad = crew_.replace_release(std::move(next));
  const Release& good = crew_.release();
  for (Child& child : crew_.children()) {
    child.order({.verb = Order::Verb::prepare, .version = good.number}, &good.saved);
    child.order({.verb = Order::Verb::commit, .version = good.number});
  }
  std::exchange(previous_, {})->remove_copies(crew_.folder());
  co_await crew_.until_serving();
  bad.remove_copies(crew_.folder());
  co_return changes;
}

Step<Lines> Swapper::swap_to(Release next, Lines changes) {
  const unsigned number = next.number;
  std::map<WorkerId, pid_t> prepared;
  std::chrono::microseconds pause{0};
  try {
    // One at a time, so that the others go on serving meanwhile.
    for (Child& child : crew_.children()) {
      if (child.state() == Child::State::serving) {
        if (!next.settings.snapshot.empty()) {
          child.order({.verb = Order::Verb::page_in, .version = number}, &next.saved);
          co_await crew_.answer_of(child);
        }
        child.order({.verb = Order::Verb::prepare, .version = number}, &next.saved);
        pause = std::max(pause, (co_await crew_.answer_of(child)).pause);
        prepared[child.id()] = child.pid();
      }
    }
  } catch (const Error&) {
    for (Child& child : crew_.children()) {
      child.order({Order::Verb::discard});
    }
    next.remove_copies(crew_.folder());
    throw;
  }

  history_.record(next.manifest);
  if (previous_) {
    previous_->remove_copies(crew_.folder());
  }
  previous_ = crew_.replace_release(std::move(next));
  probation_end_ = later(crew_.loop().now() + probation,
                         std::min(crew_.release().settings.hang_timeout, probation));
  for (Child& child : crew_.children()) {
    if (prepared[child.id()] != child.pid()) {
      child.order({.verb = Order::Verb::prepare, .version = number}, &crew_.release().saved);
    }
    child.order({.verb = Order::Verb::commit, .version = number});
  }
  for (Child& child : crew_.children()) {
    try {
      pause = std::max(pause, (co_await crew_.answer_of(child)).pause);
    } catch (const Error&) {
      // Ignored: its replacement gets the new version.
    }
  }
  metrics::series(crew_.loop(), meters::swap_pause).observe(metrics::in_seconds(pause));
  changes.insert(changes.begin(),
                 fmt::format("version {} is serving; the longest pause was {:.1f} ms", number,
                             static_cast<double>(pause.count()) / 1000));
  co_return changes;
}

}  // namespace gyre::node
