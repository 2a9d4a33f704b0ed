// The compiled side of App and of the handles: each passes its work to the worker's Runtime.

#include <fmt/core.h>

#include <gyre/app/app.hpp>
#include <gyre/app/background.hpp>
#include <gyre/app/self.hpp>
#include <gyre/app/settings.hpp>

#include "app/runtime.hpp"
#include "app/session.hpp"

namespace gyre {

void detail::fail_uninjected(std::string_view handle) {
  throw Error(Code::internal,
              fmt::format("a gyre::{} was never filled in; make it a direct, public member of a "
                          "Cmd or Session struct with no constructor, or get it from app.handle",
                          handle));
}

unsigned App::worker_index() const {
  return runtime_.worker_index();
}

void App::add_cmd(Cmd cmd) {
  runtime_.add_cmd(std::move(cmd));
}

void detail::add_protocol(Runtime& runtime, std::string_view name, OwnProtocol protocol) {
  runtime.add_protocol(name, std::move(protocol));
}

void App::add_session(const SessionType& type, std::initializer_list<SessionMethod> methods,
                      const SessionOptions& options) {
  runtime_.add_session(type, methods, options);
}

const void* detail::load_settings(const Injection& injection, const reflect::Type& type,
                                  Erased (*make)()) {
  return injection.runtime.settings(injection.name, type, make);
}

Background Background::inject(const Injection& injection) {
  Background background;
  background.runtime_ = &injection.runtime;
  return background;
}

void Background::adopt(Step<> step, bool is_daemon) const {
  detail::injected(runtime_, "Background").background().adopt(std::move(step), is_daemon);
}

Self Self::inject(const Injection& injection) {
  if (!injection.is_in_session) {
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
  session_.cancel_timer(name_);
}

}  // namespace gyre
