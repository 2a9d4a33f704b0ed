// The compiled side of App and of the handles: each passes its work to the module's Version.

#include <fmt/core.h>

#include <gyre/app/app.hpp>
#include <gyre/app/background.hpp>
#include <gyre/app/self.hpp>
#include <gyre/app/settings.hpp>

#include "app/runtime.hpp"
#include "app/scheduler.hpp"
#include "app/session.hpp"
#include "app/version.hpp"

namespace gyre {

void detail::fail_uninjected(std::string_view handle) {
  throw Error(Code::internal,
              fmt::format("a gyre::{} was never filled in; make it a direct, public member of a "
                          "Cmd or Session struct with no constructor, or get it from app.handle",
                          handle));
}

unsigned App::worker_index() const {
  return version_.runtime().worker_index();
}

void App::add_cmd(Cmd cmd, Erased callable) {
  version_.add_cmd(std::move(cmd), std::move(callable));
}

void App::start_schedule(std::string_view name, const Schedule& when) {
  add_schedule(version_, std::string(name), when);
}

void App::add_provider(std::string_view interface, std::string_view name, detail::Provider make) {
  version_.providers().add(interface, name, make);
}

void App::retire_session(std::string_view type) {
  version_.retire_session(type);
}

void* const* detail::find_provided(const Injection& injection, std::string_view interface) {
  return injection.version.providers().slot_for(interface, injection.name);
}

void detail::read_provided_settings(const Injection& injection, const reflect::Type& type,
                                    void* settings) {
  injection.version.providers().read_settings(injection.name, type, settings);
}

void detail::add_protocol(Version& version, std::string_view name, OwnProtocol protocol) {
  version.add_protocol(name, std::move(protocol));
}

void App::add_session(const SessionType& type, std::initializer_list<SessionMethod> methods,
                      const SessionOptions& options) {
  version_.add_session(type, methods, options);
}

const void* detail::load_settings(const Injection& injection, const reflect::Type& type,
                                  Erased (*make)()) {
  return injection.version.settings(injection.name, type, make);
}

Background Background::inject(const Injection& injection) {
  Background background;
  background.version_ = &injection.version;
  return background;
}

void Background::adopt(Step<> step, bool is_daemon) const {
  detail::injected(version_, "Background").background().adopt(std::move(step), is_daemon);
}

Self Self::inject(const Injection& injection) {
  if (injection.definition == nullptr) {
    throw Error(Code::internal, fmt::format("the member \"{}\" is a gyre::Self, which only a "
                                            "Session can have",
                                            injection.name));
  }
  Self self;
  self.session_ = injection.session;
  return self;
}

const std::string& Self::key() const {
  return session().key();
}

void Self::erase() const {
  session().erase_after_running();
}

void SessionTimer::set(std::string_view method, const Buffer& arguments, Duration delay,
                       bool repeats) const {
  session_.set_timer(name_, method, arguments, delay, repeats);
}

void SessionTimer::cancel() const {
  session_.change_timer(name_, std::nullopt);
}

}  // namespace gyre
