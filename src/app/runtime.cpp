#include "app/runtime.hpp"

#include <fmt/core.h>

#include "app/session_host.hpp"

namespace gyre {

Runtime::Runtime(Loop& loop, reflect::Document& settings, std::vector<Module> modules,
                 const Options& options)
    : modules_(std::move(modules)),
      document_(settings),
      worker_index_(options.worker_index),
      sessions_(std::make_unique<SessionHost>(*this, loop, options.session_memory)),
      background_(loop) {
  for (const Module& module : modules_) {
    install(module);
  }
  check_requirements();
}

Runtime::~Runtime() = default;

// Whatever is thrown is copied here, while its module is still loaded.
void Runtime::install(const Module& module) {
  try {
    requirements_.insert(requirements_.end(), module.calls().begin(), module.calls().end());
    App app(*this);
    module.entry()(app);
  } catch (...) {
    const Error error = to_error(std::current_exception());
    throw Error(error.code(), fmt::format("{} (in the module {})", error.message(), module.name()));
  }
}

void Runtime::check_requirements() const {
  for (const auto& [type, method] : requirements_) {
    const SessionKind& kind = sessions_->kind(type);
    if (!method.empty()) {
      kind.method(method);
    }
  }
}

void Runtime::add_cmd(Cmd cmd) {
  const std::string_view family = cmd.protocol == "http" ? "http" : Incoming::family;
  for (const std::string_view used : cmd.families) {
    if (used != family) {
      throw Error(Code::internal,
                  fmt::format(R"(the Cmd "{}" of the protocol {} takes or returns a type that is )"
                              "only for {}",
                              cmd.route, cmd.protocol, used));
    }
  }
  cmds_.push_back(std::move(cmd));
}

void Runtime::add_protocol(std::string_view name, OwnProtocol protocol) {
  if (name == "http" || !protocols_.emplace(name, std::move(protocol)).second) {
    throw Error(Code::internal, fmt::format("there is a protocol called {} already", name));
  }
}

HeldCall* Runtime::submit(const Call& call, Outcome& outcome) {
  if (transport_ == nullptr || transport_->is_local(call.slot)) {
    return sessions_->submit(call, outcome);
  }
  return transport_->send(call, outcome);
}

void Runtime::add_session(const SessionType& type, std::vector<SessionMethod> methods,
                          SessionOptions options) {
  const std::string table = fmt::format("session.{}", type.name);
  document_.read(table, reflect::type_of<SessionOptions>(), &options);
  if (options.idle <= Duration::zero() || options.time_limit <= Duration::zero() ||
      options.mailbox == 0) {
    throw Error(Code::invalid_argument,
                fmt::format(R"({}: idle, time_limit and mailbox of {} must be above 0; a time )"
                            R"(may be "forever")",
                            document_.where(table), type.name));
  }
  sessions_->add_kind(type, std::move(methods), options);
  // Making one now turns a handle that cannot be filled into an error at load.
  sessions_->kind(type.name).make(nullptr);
}

void Runtime::require(std::string_view session_type, std::string_view method) {
  requirements_.emplace_back(session_type, method);
}

const void* Runtime::settings(std::string_view name, const reflect::Type& type, Erased (*make)()) {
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

}  // namespace gyre
