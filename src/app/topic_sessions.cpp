#include "app/topic_sessions.hpp"

#include <algorithm>

#include <gyre/reflect/json.hpp>

#include "app/runtime.hpp"
#include "app/session.hpp"
#include "app/version.hpp"
#include "core/random.hpp"
#include "reflect/base64.hpp"

namespace gyre {
namespace {

using detail::Post;

constexpr std::size_t most_bytes_in_page = std::size_t{4} << 20;

void decode_body(Post& post) {
  if (post.form == Post::Form::binary) {
    post.body = reflect::decode_base64(post.body).value_or("");
  }
}

template <class T, auto... Methods>
void list_as(const TopicDefinition& topic, std::string_view name, const SessionOptions& options) {
  SessionType type = detail::describe_session<T>();
  type.name = name;
  std::vector<SessionMethod> methods{detail::describe_method<T, Methods>()...};
  for (SessionMethod& method : methods) {
    method.only_shrinks = method.name == "leave" || method.name == "doubt" ||
                          method.name == "forget_node" || method.name == "read";
  }
  topic.version.add_session(type, std::move(methods), options);
}

}  // namespace

namespace builtin {

OwnTopic OwnTopic::inject(const Injection& injection) {
  const std::string_view type = injection.definition->type.name;
  return {&injection.version.topics().find(type.substr(type.find("topic:") + 6))->second,
          injection.session};
}

void Channel::on_load() {
  head.epoch =
      topic.definition->plan.options.durable ? 0 : static_cast<std::uint32_t>(draw_random()) | 1U;
}

void Channel::announce(Bulletin bulletin, std::optional<WorkerId> only) const {
  bulletin.key = self.key();
  const Buffer bytes = bulletin.write();
  const Notice notice{Notice::Kind::bulletin, topic.definition->plan.name, bytes.view()};
  Runtime& runtime = topic.definition->version.runtime();
  if (only) {
    runtime.post(*only, notice);
    return;
  }
  for (const auto& [worker, users] : listeners) {
    runtime.post(worker, notice);
  }
}

void Channel::set_present(WorkerId worker, const std::string& user, bool is_present) {
  std::set<std::string>& users = listeners[worker];
  if (is_present && users.insert(user).second && ++presence[user] == 1) {
    announce({.kind = Bulletin::Kind::joined, .body = user});
  } else if (!is_present && users.erase(user) > 0 && --presence[user] == 0) {
    presence.erase(user);
    announce({.kind = Bulletin::Kind::left, .body = user});
  }
}

void Channel::join(WorkerId worker, const std::set<std::string>& users) {
  if (listeners.empty()) {
    // A Session with a timer does not go idle.
    const TopicPlan& plan = topic.definition->plan;
    const bool ages = plan.has_history() && !plan.options.durable;
    self.timer("held").every<&Channel::drop_old>(
        ages ? std::max<Duration>(*plan.options.history, std::chrono::seconds(1))
             : std::chrono::days(1));
  }
  for (const std::string& user : std::set(listeners[worker])) {
    set_present(worker, user, users.contains(user));
  }
  for (const std::string& user : users) {
    set_present(worker, user, true);
  }
  announce({.kind = Bulletin::Kind::welcome, .cursor = head, .body = to_json(members())}, worker);
}

bool Channel::update(WorkerId worker, const std::map<std::string, bool>& are_present) {
  if (!listeners.contains(worker)) {
    return false;
  }
  for (const auto& [user, is_present] : are_present) {
    set_present(worker, user, is_present);
  }
  return true;
}

void Channel::leave(WorkerId worker) {
  for (const std::string& user : std::set(listeners[worker])) {
    set_present(worker, user, false);
  }
  listeners.erase(worker);
  const TopicPlan& plan = topic.definition->plan;
  if (listeners.empty() && (plan.options.durable || !plan.has_history())) {
    self.erase();
  } else if (listeners.empty()) {
    self.timer("held").cancel();
  }
}

void Channel::doubt(WorkerId worker) {
  if (listeners.contains(worker)) {
    leave(worker);
    announce({.kind = Bulletin::Kind::check}, worker);
  }
}

void Channel::check_all() const {
  announce({.kind = Bulletin::Kind::check});
}

std::vector<WorkerId> Channel::listeners_on(NodeId node) const {
  std::vector<WorkerId> workers;
  for (const auto& [worker, users] : listeners) {
    if (node_of(worker) == node) {
      workers.push_back(worker);
    }
  }
  return workers;
}

void Channel::forget_node(NodeId node) {
  for (const WorkerId worker : listeners_on(node)) {
    leave(worker);
  }
}

void Channel::check_node(NodeId node) const {
  for (const WorkerId worker : listeners_on(node)) {
    announce({.kind = Bulletin::Kind::check}, worker);
  }
}

std::vector<std::string> Channel::members() const {
  std::vector<std::string> users;
  users.reserve(presence.size());
  for (const auto& [user, count] : presence) {
    users.push_back(user);
  }
  return users;
}

void Channel::drop_old() {
  const TopicOptions& options = topic.definition->plan.options;
  const WallTime now = wall_now();
  while (!history.empty() && (history.size() > *options.history_entries ||
                              wall_after(history.front().time, *options.history) <= now)) {
    history.pop_front();
  }
}

Cursor Channel::publish(Post post) {
  ++head.number;
  if (topic.definition->plan.has_history()) {
    history.push_back({head.number, wall_now(), post});
    drop_old();
  }
  relay(head.number, std::move(post));
  return head;
}

void Channel::relay(std::uint64_t number, Post post) const {
  decode_body(post);
  announce({.kind = Bulletin::Kind::message,
            .form = post.form,
            .cursor = {head.epoch, number},
            .body = post.body});
}

PostPage Channel::read(std::uint64_t bound, bool is_before, std::size_t limit) {
  drop_old();
  const auto split = is_before
                         ? std::ranges::lower_bound(history, bound, {}, &NumberedPost::number)
                         : std::ranges::upper_bound(history, bound, {}, &NumberedPost::number);
  auto end = split;
  for (std::size_t bytes = 0; limit > 0 && bytes < most_bytes_in_page &&
                              end != (is_before ? history.begin() : history.end());
       --limit) {
    bytes += (is_before ? --end : end++)->post.body.size();
  }
  return {head, {std::min(split, end), std::max(split, end)}};
}

Cursor Archive::publish(Post post) {
  const std::uint64_t number = posts.append(post);
  post_call(topic.definition->version.runtime(), topic.session,
            builtin_call<&Channel::relay>(topic.definition->plan.channel, self.key(),
                                          CallMode::if_exists, number, std::move(post)));
  return {0, number};
}

// How many to ask the store for at once goes by the size of those so far.
Step<PostPage> Archive::read(std::uint64_t bound, bool is_before, std::size_t limit) const {
  constexpr std::size_t most_at_once = 24;
  std::deque<NumberedPost> found;
  for (std::size_t bytes = 0; found.size() < limit && bytes < most_bytes_in_page;) {
    const std::size_t likely =
        found.empty() ? 4 : 1 + ((most_bytes_in_page - bytes) / (1 + (bytes / found.size())));
    const std::size_t wanted = std::min({likely, most_at_once, limit - found.size()});
    auto reading = is_before ? posts.before(bound, wanted) : posts.after(bound, wanted);
    auto entries = co_await std::move(reading);
    if (is_before) {
      std::ranges::reverse(entries);
    }
    for (LogEntry<Post>& entry : entries) {
      bound = entry.number;
      bytes += entry.value.body.size();
      found.insert(is_before ? found.begin() : found.end(),
                   {entry.number, entry.time.time_since_epoch().count(), std::move(entry.value)});
    }
    if (entries.size() < wanted) {
      break;
    }
  }
  co_return PostPage{{0, posts.last()},
                     {std::move_iterator(found.begin()), std::move_iterator(found.end())}};
}

}  // namespace builtin

void add_topic_sessions(const TopicDefinition& topic) {
  using builtin::Archive;
  using builtin::Channel;
  const TopicPlan& plan = topic.plan;
  const TopicOptions& options = plan.options;
  const Duration idle = options.durable ? Duration() : *options.history;
  list_as<Channel, &Channel::join, &Channel::update, &Channel::leave, &Channel::doubt,
          &Channel::check_all, &Channel::forget_node, &Channel::check_node, &Channel::members,
          &Channel::publish, &Channel::relay, &Channel::read, &Channel::drop_old>(
      topic, plan.channel,
      {.idle = std::max<Duration>(idle, std::chrono::minutes(1)),
       .remember = options.remember,
       .role = options.role});
  if (options.durable) {
    // JSON spells a byte with six at most.
    list_as<Archive, &Archive::publish, &Archive::read>(
        topic, plan.archive,
        {.durable = true,
         .remember = options.remember,
         .max_state = {(6 * options.max_message.bytes) + 1024},
         .role = options.role});
    topic.version.find_session(plan.archive)->logs.front().retention = {options.history_entries,
                                                                        *options.history};
  }
}

void check_after_doubt(Runtime& runtime, std::string_view type, std::string_view key) {
  if (type.starts_with("topic:")) {
    post_call(runtime, nullptr,
              builtin_call<&builtin::Channel::check_all>(
                  "gyre::builtin::durable-" + std::string(type), key, CallMode::if_exists));
  }
}

Step<builtin::PostPage> read_posts(Runtime& runtime, const TopicPlan& plan, std::string_view key,
                                   std::uint64_t bound, bool is_before, std::size_t limit) {
  detail::OutgoingCall call =
      builtin_call<&builtin::Channel::read>(plan.options.durable ? plan.archive : plan.channel, key,
                                            CallMode::if_exists, bound, is_before, limit);
  const std::optional<Buffer> reply = co_await perform_call(runtime, call);
  auto page = reply ? detail::decode<builtin::PostPage>(reply->view()) : builtin::PostPage();
  for (builtin::NumberedPost& each : page.posts) {
    decode_body(each.post);
  }
  co_return page;
}

}  // namespace gyre
