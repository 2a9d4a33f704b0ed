#include "app/command_binding.hpp"

#include <fmt/core.h>

#include <gyre/core/context.hpp>

#include "app/command_exchange.hpp"
#include "net/attend.hpp"

namespace gyre {

/// It ends once its input has, and its Cmds have been answered.
class CommandConnection final : public Link<CommandConnection>,
                                private net::PipeEvents,
                                private Task {
 public:
  CommandConnection(CommandBinding& binding, net::Connection& connection, const Terms& terms)
      : binding_(binding),
        loop_(connection.loop()),
        request_timeout_(terms.request_timeout),
        pipe_(net::Socket(connection, terms.idle_timeout), binding.protocol_.make_codec()) {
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
          CommandExchange(owner.pipe_, std::move(request)),
          owner_(owner),
          cmd_(cmd) {}

    void begin() {
      set_deadline(later(loop().now(), cmd_.options.timeout.value_or(owner_.request_timeout_)));
      step_ = cmd_.start(cmd_.callable.get(), *this);
      start_now(step_.frame());
    }

   private:
    void on_finished() override {
      finish(cmd_, step_.frame().error);
      owner_.on_finished(*this);
    }

    CommandConnection& owner_;
    const Cmd& cmd_;
    Step<> step_;
  };

  void on_message() override {
    net::Command request = pipe_.take();
    const auto found = binding_.cmds_.find(request.name);
    if (found == binding_.cmds_.end()) {
      CommandExchange(pipe_, std::move(request)).send(Code::not_found, "there is no such command");
    } else if (request.payload.size() > found->second->options.max_body.value_or(SIZE_MAX)) {
      CommandExchange(pipe_, std::move(request)).send(Code::too_large, "the payload is too large");
    } else if (binding_.gauge_.should_shed()) {
      CommandExchange(pipe_, std::move(request)).send(Code::overloaded, name_of(Code::overloaded));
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

  void run_now(const Cmd& cmd, net::Command request) {
    CommandExchange exchange(pipe_, std::move(request));
    std::exception_ptr error;
    try {
      cmd.run(cmd.callable.get(), exchange);
    } catch (...) {
      error = std::current_exception();
    }
    exchange.finish(cmd, error);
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
  Duration request_timeout_;
  net::CommandPipe pipe_;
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

void CommandBinding::bind(const Cmd& cmd) {
  if (!cmds_.emplace(cmd.route, &cmd).second) {
    throw Error(Code::internal, fmt::format(R"(the protocol {} has two Cmds for the command "{}")",
                                            cmd.protocol, cmd.route));
  }
}

void CommandBinding::attach(net::Connection& connection, const Terms& terms) {
  connections_.push_back(*new CommandConnection(*this, connection, terms));
}

}  // namespace gyre
