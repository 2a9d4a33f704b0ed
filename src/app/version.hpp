// One load of the node's modules in one worker, with everything that they have listed.
// After a swap it stays until nothing of its code is left: no running Cmd or background work, no
// Session object, and no Pin.
#pragma once

#include <deque>
#include <map>

#include <gyre/app/cache.hpp>
#include <gyre/app/log.hpp>
#include <gyre/app/protocols.hpp>
#include <gyre/reflect/document.hpp>

#include "app/background_work.hpp"
#include "app/manifest.hpp"
#include "app/module.hpp"
#include "app/own_metrics.hpp"
#include "app/providers.hpp"
#include "app/resource.hpp"
#include "app/snapshots.hpp"
#include "app/topic_plan.hpp"

namespace gyre {

class Chains;
class Runtime;

struct LogDefinition {
  std::string name;
  const StateVersion* entry;
  Retention retention;
};

/// A Session type as one version has it.
struct SessionDefinition {
  /// Null if it is not listed.
  const SessionMethod* find_method(std::string_view name) const;

  Injection injection(Session* session) const {
    return {.version = version, .definition = this, .session = session};
  }

  /// Adds it the first time.
  const LogDefinition& log(std::string_view name, const StateVersion& entry,
                           Retention retention) const;

  Version& version;
  SessionType type;
  std::vector<SessionMethod> methods;
  SessionOptions options;
  bool can_grow;
  /// How many objects of this code there are.
  mutable std::size_t object_count = 0;
  mutable std::deque<LogDefinition> logs = {};
};

Error unlisted_method(std::string_view type, std::string_view method);

/// Ties a context to the version whose code it runs, until this is unlinked or destroyed.
class Engagement : public Link<Engagement> {
 public:
  explicit Engagement(Context& context) : context_(context) {}

 private:
  friend class Version;

  Context& context_;
};

class Version {
 public:
  /// Runs each module's entry point, and checks that what they ask for is there. Throws one line
  /// that names the module. `settings` outlives the version.
  Version(Runtime& runtime, reflect::Document& settings, std::vector<Module> modules,
          SnapshotFiles snapshots);
  ~Version();

  Runtime& runtime() const { return runtime_; }
  reflect::Document& document() const { return document_; }
  const std::deque<Cmd>& cmds() const { return cmds_; }
  const std::map<std::string, OwnProtocol, std::less<>>& protocols() const { return protocols_; }
  const std::deque<SessionDefinition>& sessions() const { return sessions_; }
  BackgroundWork& background() { return background_; }
  Manifest manifest() const;
  /// Each gives null if there is none.
  const Cmd* find_cmd(std::string_view protocol, std::string_view route) const;
  const SessionDefinition* find_session(std::string_view type) const;
  const Cmd* find_service(std::string_view name) const;

  void engage(Engagement& engagement) {
    engagement.context_.inherited().code = &*code_;
    engagements_.push_back(engagement);
  }
  Pin pin() const { return code_; }
  bool is_in_use() const;

  /// Cancels everything that is still running on its code.
  void cancel_work();

  // For App and the handles.
  void add_cmd(Cmd cmd, Erased callable);
  /// Owns the object for as long as the Cmds.
  void* keep(Erased object) { return callables_.emplace_back(std::move(object)).get(); }
  /// "<family>.<name>". Throws if the name is empty.
  static std::string table_of(std::string_view family, std::string_view name);
  void add_protocol(std::string_view name, OwnProtocol protocol);
  void add_session(const SessionType& type, std::vector<SessionMethod> methods,
                   SessionOptions options);
  const std::set<std::string>& retired_sessions() const { return retired_sessions_; }
  void retire_session(std::string_view type) { retired_sessions_.emplace(type); }
  void require(std::string_view session_type, std::string_view method);
  const void* settings(std::string_view name, const reflect::Type& type, Erased (*make)());
  const Cmd* const* service_slot(std::string_view name);
  Providers& providers() { return providers_; }
  Snapshots& snapshots() { return snapshots_; }
  Chains& chains() { return *chains_; }
  OwnMetrics& own_metrics() { return own_metrics_; }
  std::map<std::string, TopicDefinition, std::less<>>& topics() { return topics_; }
  const std::map<std::string, TopicDefinition, std::less<>>& topics() const { return topics_; }

  // For a Binding that keeps its own Cmds and state.
  void note_route(std::string route) { other_routes_.insert(std::move(route)); }
  /// State that crosses a swap as a Session's does, but ends with its connection.
  void add_passing_state(std::string name, const StateVersion& state) {
    passing_states_.emplace(std::move(name), &state);
  }
  /// The version's one `Part`, made on first use.
  template <class Part>
  Part& part() {
    Erased& kept = parts_[reflect::type_name<Part>()];
    if (!kept) {
      kept = Erased(new Part);
    }
    return *static_cast<Part*>(kept.get());
  }

  CacheTable& cache(const detail::CacheType& type);

  /// The worker's `Kind` for the table [<family>.<name>]. `make(options)` makes it, unless an
  /// earlier version has one with the same options.
  template <class Kind, class Options, class Make>
  Kind& resource(std::string_view family, std::string_view name, Make make) {
    const std::string table = table_of(family, name);
    if (const auto found = resources_.find(table); found != resources_.end()) {
      return static_cast<Kind&>(*found->second);
    }
    Options options{};
    return static_cast<Kind&>(share_resource(table, reflect::type_of<Options>(), &options,
                                             [&] { return make(std::move(options)); }));
  }

 private:
  /// Unloads the modules, and says so if one stays mapped.
  struct Modules {
    ~Modules();
    std::vector<Module> all;
  };

  void install(const Module& module);
  void bind_named_cmds();
  void check_requirements();
  Resource& share_resource(const std::string& table, const reflect::Type& type, void* options,
                           const std::function<std::shared_ptr<Resource>()>& make);

  // In order of dependence: the modules' code goes last.
  Modules modules_;
  Runtime& runtime_;
  reflect::Document& document_;
  Pin code_{new detail::Counted};
  Snapshots snapshots_;
  OwnMetrics own_metrics_;
  std::vector<Module::Requirement> requirements_;
  std::set<std::string> retired_sessions_;
  std::map<std::pair<std::string, const reflect::Type*>, Erased> settings_;
  std::map<std::string, std::shared_ptr<Resource>> resources_;
  std::map<const detail::CacheType*, std::unique_ptr<CacheTable>> caches_;
  std::map<std::string, TopicDefinition, std::less<>> topics_;
  std::set<std::string> other_routes_;
  std::map<std::string, const StateVersion*> passing_states_;
  std::map<std::string_view, Erased> parts_;
  Providers providers_;
  std::unique_ptr<Chains> chains_;
  std::map<std::string, const Cmd*, std::less<>> services_;
  std::vector<Erased> callables_;
  std::deque<Cmd> cmds_;
  std::map<std::string, OwnProtocol, std::less<>> protocols_;
  std::deque<SessionDefinition> sessions_;
  List<Engagement> engagements_;
  BackgroundWork background_;
};

}  // namespace gyre
