#include "app/version.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <gyre/core/loop.hpp>
#include <gyre/observe/log.hpp>
#include <gyre/reflect/footprint.hpp>

#include "app/cache_table.hpp"
#include "app/chain_plan.hpp"
#include "app/runtime.hpp"
#include "reflect/state.hpp"

namespace gyre {

const SessionMethod* SessionDefinition::find_method(std::string_view name) const {
  const auto found = std::ranges::find(methods, name, &SessionMethod::name);
  return found != methods.end() ? &*found : nullptr;
}

const LogDefinition& SessionDefinition::log(std::string_view name, const StateVersion& entry,
                                            Retention retention) const {
  if (const auto found = std::ranges::find(logs, name, &LogDefinition::name); found != logs.end()) {
    return *found;
  }
  const std::string table = fmt::format("retention.{}.{}", type.name, name);
  version.document().read(table, reflect::type_of<Retention>(), &retention);
  if (retention.entries == 0U || retention.age <= Duration::zero()) {
    throw Error(Code::invalid_argument,
                fmt::format("{}: entries and age of the Log {} must be above 0",
                            version.document().where(table), name));
  }
  return logs.emplace_back(std::string(name), &entry, retention);
}

Error unlisted_method(std::string_view type, std::string_view method) {
  return {Code::unimplemented,
          fmt::format("{0}::{1} is called but not listed; add &{0}::{1} to app.session<{0}>", type,
                      method)};
}

// Whatever is thrown is copied here, while its module is still loaded.
Version::Version(Runtime& runtime, reflect::Document& settings, std::vector<Module> modules,
                 SnapshotFiles snapshots)
    : modules_{std::move(modules)},
      runtime_(runtime),
      document_(settings),
      snapshots_(settings, std::move(snapshots)),
      own_metrics_(runtime.loop().service<metrics::Registry>()),
      providers_(*this, settings),
      chains_(std::make_unique<Chains>()),
      background_(runtime.loop(), &*code_) {
  for (const Module& module : modules_.all) {
    install(module);
  }
  try {
    providers_.make_all();
  } catch (...) {
    throw to_error(std::current_exception());
  }
  chains_->arrange(document_);
  bind_named_cmds();
  check_requirements();
}

Version::~Version() = default;

Version::Modules::~Modules() {
  for (Module& module : all) {
    if (!module.unload()) {
      log::warning("an old module stays in memory",
                   {{"module", module.name()},
                    {"cause", "a thread_local with a destructor, or the linker's -z nodelete"}});
    }
  }
}

void Version::install(const Module& module) {
  try {
    requirements_.insert(requirements_.end(), module.calls().begin(), module.calls().end());
    App app(*this);
    module.entry()(app);
  } catch (...) {
    const Error error = to_error(std::current_exception());
    throw Error(error.code(), fmt::format("{} (in the module {})", error.message(), module.name()));
  }
}

const Cmd* Version::find_cmd(std::string_view protocol, std::string_view route) const {
  const auto found = std::ranges::find_if(
      cmds_, [&](const Cmd& cmd) { return cmd.protocol == protocol && cmd.route == route; });
  return found != cmds_.end() ? &*found : nullptr;
}

const SessionDefinition* Version::find_session(std::string_view type) const {
  const auto found =
      std::ranges::find(sessions_, type, [](const auto& each) { return each.type.name; });
  return found != sessions_.end() ? &*found : nullptr;
}

const Cmd* Version::find_service(std::string_view name) const {
  const auto found = services_.find(name);
  return found != services_.end() ? found->second : nullptr;
}

void Version::bind_named_cmds() {
  std::map<std::string, std::string> routes;
  document_.read("routes", reflect::type_of<decltype(routes)>(), &routes);
  for (const auto& [route, name] : routes) {
    const Cmd* named = find_cmd(Cmd::as_named, name);
    if (named == nullptr) {
      throw Error(
          Code::invalid_argument,
          fmt::format(R"({0}: no module has a Cmd called "{1}"; list one with app.named_cmd)",
                      document_.where(fmt::format(R"(routes."{}")", route)), name));
    }
    Cmd& bound = cmds_.emplace_back(*named);
    bound.protocol = "http";
    bound.route = route;
  }
}

void Version::check_requirements() {
  for (const auto& [type, method] : requirements_) {
    const SessionDefinition* found = find_session(type);
    if (found == nullptr) {
      throw Error(Code::unimplemented,
                  fmt::format("no module hosts the Session type {0}; add app.session<{0}, "
                              "&{0}::method>() to gyre_module",
                              type));
    }
    if (!method.empty() && found->find_method(method) == nullptr) {
      throw unlisted_method(type, method);
    }
  }
  for (auto& [name, cmd] : services_) {
    cmd = find_cmd(Cmd::as_stand_in, name);
    cmd = cmd != nullptr ? cmd : find_cmd(Cmd::as_service, name);
    if (cmd == nullptr) {
      throw Error(Code::unimplemented,
                  fmt::format("no module serves {0}; add app.service<{0}>() to gyre_module", name));
    }
  }
}

Manifest Version::manifest() const {
  Manifest manifest{.retired_sessions = retired_sessions_, .routes = other_routes_};
  const auto add = [&](const std::string& name, const StateVersion* state, bool is_durable) {
    for (; state != nullptr; state = state->previous) {
      manifest.sessions[name][state->number] = reflect::shape_of(*state->type);
    }
    if (is_durable) {
      manifest.durable_sessions.insert(name);
    }
  };
  for (const SessionDefinition& session : sessions_) {
    if (!session.type.name.starts_with("gyre::builtin::")) {
      add(std::string(session.type.name), session.type.state, session.options.durable);
    }
    manifest.roles.emplace(session.type.name, session.options.role);
    for (const LogDefinition& log : session.logs) {
      add(fmt::format("{}.{}", session.type.name, log.name), log.entry, true);
    }
  }
  for (const auto& [name, state] : passing_states_) {
    add(name, state, false);
    manifest.passing_states.insert(name);
  }
  for (const Cmd& cmd : cmds_) {
    manifest.routes.insert(cmd.protocol == "http" ? cmd.route : cmd.protocol + " " + cmd.route);
  }
  return manifest;
}

bool Version::is_in_use() const {
  return !engagements_.empty() || background_.size() > 0 || code_->owner_count() > 1 ||
         std::ranges::any_of(sessions_, &SessionDefinition::object_count);
}

void Version::cancel_work() {
  for (Engagement& engagement : engagements_) {
    engagement.context_.cancel(Code::cancelled);
  }
  background_.cancel_finite();
}

void Version::add_cmd(Cmd cmd, Erased callable) {
  cmd.version = this;
  cmd.callable = keep(std::move(callable));
  const bool is_listed_by_name = cmd.protocol.starts_with("app.");
  std::string_view family = is_listed_by_name ? "" : Incoming::family;
  if (cmd.protocol == "http" || cmd.protocol == "grpc" || cmd.protocol == Cmd::as_named) {
    family = "http";
  } else if (cmd.protocol == Cmd::as_consumer) {
    family = "queue";
  }
  for (const std::string_view used : cmd.families) {
    if (used != family && (used != "grpc" || cmd.protocol != "grpc")) {
      throw Error(Code::internal,
                  fmt::format(R"(the Cmd "{}" of {} takes or returns a type that is only for {})",
                              cmd.route, cmd.protocol, used));
    }
  }
  if (is_listed_by_name && find_cmd(cmd.protocol, cmd.route) != nullptr) {
    throw Error(Code::internal, fmt::format("{} lists {} twice", cmd.protocol, cmd.route));
  }
  if (cmd.protocol == Cmd::as_service) {
    service_slot(cmd.route);
    document_.read_if_present(fmt::format(R"(service."{}".role)", cmd.route),
                              reflect::type_of<std::optional<Role>>(), &cmd.role);
  }
  cmds_.push_back(std::move(cmd));
}

void Version::add_protocol(std::string_view name, OwnProtocol protocol) {
  if (name == "http" || name == "grpc" || name.starts_with("app.") ||
      !protocols_.emplace(name, std::move(protocol)).second) {
    throw Error(Code::internal, fmt::format("there is a protocol called {} already", name));
  }
}

void Version::add_session(const SessionType& type, std::vector<SessionMethod> methods,
                          SessionOptions options) {
  const std::string table = fmt::format("session.{}", type.name);
  document_.read(table, reflect::type_of<SessionOptions>(), &options);
  using namespace std::chrono_literals;
  options.idle = options.idle.value_or(options.durable ? forever : 24h);
  options.remember = options.remember.value_or(options.durable ? 24h : 10min);
  if (*options.idle <= 0ms || options.time_limit <= 0ms || *options.remember <= 0ms ||
      options.mailbox == 0) {
    throw Error(
        Code::invalid_argument,
        fmt::format(R"({}: idle, time_limit, remember and mailbox of {} must be above 0; a )"
                    R"(time may be "forever")",
                    document_.where(table), type.name));
  }
  if (options.durable) {
    if (std::ranges::any_of(methods, &SessionMethod::interleaves)) {
      throw Error(
          Code::internal,
          fmt::format("the Session {} is durable, so none of its methods may be interleaved",
                      type.name));
    }
    runtime_.sessions().keeper().require_store();
  }
  if (find_session(type.name) != nullptr) {
    throw Error(Code::internal,
                fmt::format("the Session type {} is listed twice; list all of its methods in one "
                            "app.session call, in one module",
                            type.name));
  }
  sessions_.push_back(
      {*this, type, std::move(methods), options, reflect::owns_heap(*type.state->type)});
  // Making one now turns a handle that cannot be filled into an error at load.
  const SessionDefinition& added = sessions_.back();
  type.make(added.injection(nullptr));
}

void Version::require(std::string_view session_type, std::string_view method) {
  requirements_.emplace_back(session_type, method);
}

const void* Version::settings(std::string_view name, const reflect::Type& type, Erased (*make)()) {
  auto found = settings_.find({std::string(name), &type});
  if (found == settings_.end()) {
    if (name.empty()) {
      throw Error(Code::internal, R"(name the table: app.handle<gyre::Settings<T>>("name"))");
    }
    Erased value = make();
    document_.read(fmt::format("settings.{}", name), type, value.get());
    found = settings_.emplace(std::pair(name, &type), std::move(value)).first;
  }
  return found->second.get();
}

CacheTable& Version::cache(const detail::CacheType& type) {
  std::unique_ptr<CacheTable>& table = caches_[&type];
  if (!table) {
    table = std::make_unique<CacheTable>(*this, type);
    table->make_loader();
  }
  return *table;
}

std::string Version::table_of(std::string_view family, std::string_view name) {
  if (name.empty()) {
    throw Error(Code::internal,
                fmt::format(R"(name the table [{}.NAME]: app.handle<...>("NAME"))", family));
  }
  return fmt::format("{}.{}", family, name);
}

Resource& Version::share_resource(const std::string& table, const reflect::Type& type,
                                  void* options,
                                  const std::function<std::shared_ptr<Resource>()>& make) {
  document_.read(table, type, options);
  Buffer identity(table);
  reflect::write_state(type, options, identity);
  try {
    return *resources_.emplace(table, runtime_.resource(std::string(identity.view()), make))
                .first->second;
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("{}: {}: {}", document_.where(table), table, error.message()));
  }
}

const Cmd* const* Version::service_slot(std::string_view name) {
  const auto found = services_.find(name);
  return &(found != services_.end() ? found : services_.emplace(name, nullptr).first)->second;
}

}  // namespace gyre
