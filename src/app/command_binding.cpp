#include "app/command_binding.hpp"

#include <fmt/core.h>

#include <gyre/core/context.hpp>

#include "app/command_exchange.hpp"
#include "app/version.hpp"
#include "core/presence.hpp"
#include "net/attend.hpp"
#include "net/endpoint.hpp"
#include "reflect/state.hpp"

namespace gyre {

namespace {

std::size_t size_of(const net::Command& request) {
  std::size_t size = request.payload.size();
  if (request.arguments) {
    for (const std::string& argument : *request.arguments) {
      size += argument.size();
    }
  }
  return size;
}

}  // namespace

/// It ends once its input has, and its Cmds have been answered.
class CommandConnection final : public Link<CommandConnection>,
                                private net::PipeEvents,
                                private Task {
 public:
  CommandConnection(CommandBinding& binding, net::Connection& connection, const Terms& terms)
      : binding_(binding),
        loop_(connection.loop()),
        terms_(terms),
        pins_{binding.version_->pin()},
        pipe_(net::Socket(connection, terms.idle_timeout),
              binding.version_->protocols().at(binding.protocol_).make_codec()),
        is_routing_(terms.route_by && terms.route_by->source != RouteBy::Source::address &&
                    connection.can_be_routed()) {
    if (is_routing_) {
      pipe_.socket().endpoint().remember_input();
    }
    // The bound on running Cmds is that on their replies.
    pipe_.socket().endpoint().always_write();
    pipe_.set_events(this);
  }

  ~CommandConnection() override {
    while (Running* running = running_.pop_front()) {
      delete running;
    }
  }

 private:
  static constexpr std::size_t most_running = 256;

  class Running final : public Context,
                        public CommandExchange,
                        public Link<Running>,
                        public pool::Allocated {
   public:
    Running(CommandConnection& owner, const Cmd& cmd, net::Command request)
        : Context(owner.loop_),
          CommandExchange(owner.pipe_, std::move(request), inherited().activity),
          owner_(owner),
          cmd_(cmd) {}

    void begin() {
      begin_run(cmd_);
      cmd_.version->engage(engagement_);
      set_deadline(
          later(loop().now(), cmd_.options.timeout.value_or(owner_.terms_.request_timeout)));
      step_ = cmd_.start(cmd_.callable, *this);
      start_now(step_.frame());
    }

   private:
    void on_finished() override {
      owner_.finish(*this, cmd_, step_.frame().error);
      owner_.on_finished(*this);
    }

    CommandConnection& owner_;
    const Cmd& cmd_;
    Engagement engagement_{*this};
    Step<> step_;
  };

  void on_message() override {
    net::Command request = pipe_.take();
    if (std::exchange(is_routing_, false) && move_to_owner(request)) {
      return;
    }
    const auto found = binding_.cmds_->find(request.name);
    if (found == binding_.cmds_->end()) {
      refuse(std::move(request), Code::not_found, "there is no such command");
    } else if (size_of(request) > found->second->options.max_body.value_or(SIZE_MAX)) {
      refuse(std::move(request), Code::too_large, "the payload is too large");
    } else if (binding_.gauge_.should_shed()) {
      refuse(std::move(request), Code::overloaded, name_of(Code::overloaded));
    } else if (found->second->run != nullptr) {
      run_now(*found->second, std::move(request));
    } else {
      auto* running = new Running(*this, *found->second, std::move(request));
      running_.push_back(*running);
      ++running_count_;
      is_running_ordered_ = running->is_ordered();
      running->begin();
      pace();
    }
  }

  void refuse(net::Command request, Code code, std::string_view reason) {
    Activity none;
    CommandExchange(pipe_, std::move(request), none).send(code, reason);
  }

  void run_now(const Cmd& cmd, net::Command request) {
    Activity activity;
    const Presence presence(activity);
    CommandExchange exchange(pipe_, std::move(request), activity);
    exchange.begin_run(cmd);
    std::exception_ptr error;
    try {
      cmd.run(cmd.callable, exchange);
    } catch (...) {
      error = std::current_exception();
    }
    finish(exchange, cmd, error);
  }

  void finish(CommandExchange& exchange, const Cmd& cmd, const std::exception_ptr& error) {
    // It may leave stages or a filter of its own version behind.
    if (exchange.changes_pipe() && &*pins_.back() != &*cmd.version->pin()) {
      pins_.push_back(cmd.version->pin());
    }
    exchange.finish(error);
  }

  bool move_to_owner(const net::Command& first) {
    net::Endpoint& endpoint = pipe_.socket().endpoint();
    const RouteBy& by = *terms_.route_by;
    const std::optional<Slot> slot =
        foreign_slot(*binding_.version_, by.source == RouteBy::Source::key
                                             ? first.key
                                             : reflect::find_member(first.payload, by.name));
    const bool moves = slot && endpoint.is_open() && endpoint.connection().can_be_routed();
    if (moves) {
      endpoint.move_to(*slot);
    }
    endpoint.forget_input();
    return moves;
  }

  void on_finished(Running& running) {
    is_running_ordered_ = is_running_ordered_ && !running.is_ordered();
    --running_count_;
    delete &running;
    pace();
    if (has_ended_) {
      loop_.post(*this);
    }
  }

  void pace() {
    if (is_running_ordered_ || running_count_ >= most_running) {
      pipe_.pause();
    } else {
      pipe_.resume();
    }
  }

  void on_end() override {
    has_ended_ = true;
    if (!pipe_.socket().is_open()) {
      for (Running& running : running_) {
        running.cancel(Code::cancelled);
      }
    }
    loop_.post(*this);
  }

  void on_turn() override {
    if (running_.empty()) {
      try {
        pipe_.check();
      } catch (const Error& error) {
        net::log_connection_failure(error);
      }
      delete this;
    }
  }

  CommandBinding& binding_;
  Loop& loop_;
  const Terms& terms_;
  std::vector<Pin> pins_;
  net::CommandPipe pipe_;
  bool is_routing_;
  List<Running> running_;
  std::size_t running_count_ = 0;
  bool is_running_ordered_ = false;
  bool has_ended_ = false;
};

CommandBinding::~CommandBinding() {
  while (CommandConnection* connection = connections_.pop_front()) {
    delete connection;
  }
}

Erased CommandBinding::prepare(Version& version) {
  Table table;
  for (const Cmd& cmd : version.cmds()) {
    if (cmd.protocol == protocol_ && !table.emplace(cmd.route, &cmd).second) {
      throw Error(Code::internal,
                  fmt::format(R"(the protocol {} has two Cmds for the command "{}")", cmd.protocol,
                              cmd.route));
    }
  }
  return Erased(new Table(std::move(table)));
}

void CommandBinding::commit(Version& version, void* prepared) {
  version_ = &version;
  cmds_ = static_cast<const Table*>(prepared);
}

void CommandBinding::attach(net::Connection& connection, const Terms& terms) {
  connections_.push_back(*new CommandConnection(*this, connection, terms));
}

}  // namespace gyre
