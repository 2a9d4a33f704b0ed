// The application inside one worker: its modules, and everything that they have listed.
// Whatever serves its Cmds has to be destroyed before it.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include <gyre/app/protocols.hpp>
#include <gyre/reflect/document.hpp>

#include "app/background_work.hpp"
#include "app/call.hpp"
#include "app/module.hpp"

namespace gyre {

class SessionHost;

class Runtime {
 public:
  struct Options {
    unsigned worker_index = 0;
    std::size_t session_memory = SIZE_MAX;
  };

  /// Runs each module's entry point, and checks that what they ask for is there. Throws one line
  /// that names the module. `settings` outlives the runtime.
  Runtime(Loop& loop, reflect::Document& settings, std::vector<Module> modules,
          const Options& options);
  ~Runtime();

  const std::deque<Cmd>& cmds() const { return cmds_; }

  const std::map<std::string, OwnProtocol, std::less<>>& protocols() const { return protocols_; }

  /// Without a transport, every Session is local.
  void set_transport(Transport* transport) { transport_ = transport; }

  /// Takes a call to its owner. Returns the waiting call, or null and its outcome.
  HeldCall* submit(const Call& call, Outcome& outcome);

  SessionHost& sessions() { return *sessions_; }
  BackgroundWork& background() { return background_; }
  unsigned worker_index() const { return worker_index_; }

  // For App and the handles.
  void add_cmd(Cmd cmd);
  void add_protocol(std::string_view name, OwnProtocol protocol);
  void add_session(const SessionType& type, std::vector<SessionMethod> methods,
                   SessionOptions options);
  void require(std::string_view session_type, std::string_view method);
  const void* settings(std::string_view name, const reflect::Type& type, Erased (*make)());

 private:
  void install(const Module& module);
  void check_requirements() const;

  // In order of dependence: the modules' code is unloaded last.
  std::vector<Module> modules_;
  reflect::Document& document_;
  unsigned worker_index_;
  Transport* transport_ = nullptr;
  std::vector<Module::Requirement> requirements_;
  std::map<std::pair<std::string, const reflect::Type*>, Erased> settings_;
  std::deque<Cmd> cmds_;
  std::map<std::string, OwnProtocol, std::less<>> protocols_;
  std::unique_ptr<SessionHost> sessions_;
  BackgroundWork background_;
};

}  // namespace gyre
