#include "redis/engine.hpp"

#include <fmt/core.h>

#include <random>

#include <gyre/core/loop.hpp>

#include "observe/outcall.hpp"
#include "redis/command_traits.hpp"
#include "redis/reply.hpp"

namespace gyre::redis {
namespace {

constexpr int most_hops = 16;
constexpr int most_watches = 20;

// For how long a cancelled blocking command waits to hear whether it had been served.
constexpr Duration time_to_withdraw{250};

// Of a transaction, the first after MULTI.
const Command& leading(std::span<const Command> commands) {
  return commands[commands.size() > 1 ? 1 : 0];
}

// `cause` is a cancellation, or the loss of the connection.
[[noreturn]] void fail(const Request& request, const gyre::Error& cause) {
  const std::string_view name = name_of(request.commands.back());
  if (request.stage != Request::Stage::unsent && !is_read(request.commands.back())) {
    throw gyre::Error(Code::outcome_unknown,
                      fmt::format("Redis may or may not have run {}: {}", name, cause.message()));
  }
  throw gyre::Error(cause.code(), fmt::format("Redis {}: {}", name, cause.message()));
}

std::string_view error_in(const Request& request) {
  const std::string_view text = Reader(request.reply.view()).next().text;
  // With no MULTI before them, the commands have run one by one.
  if (request.commands.size() > 1 && request.refused == 0U) {
    throw gyre::Error(Code::outcome_unknown, fmt::format("Redis refused MULTI: {}", text));
  }
  return text;
}

bool is_redirection(std::string_view error) {
  return error.starts_with("MOVED ") || error.starts_with("ASK ");
}

// A transaction's reply is looked through for errors even if nobody wants it.
void deliver(const Request& request, detail::Into into) {
  Reader reader(request.reply.view());
  if (into.type != nullptr) {
    reader.has_whole_values =
        into.type->kind == reflect::Kind::sequence && lists_values(request.commands.back());
    read_reply(reader, *into.type, into.value);
  } else if (request.commands.size() > 1) {
    for (const Value& reply : reader.read_value().items) {
      if (reply.kind == Value::Kind::error) {
        throw Error(reply.text);
      }
    }
  }
}

// Ending the output makes the server drop the command, so it takes no later push. If it had been
// served already, the reply still comes, and is not lost.
Step<> block_on(Wire& wire, Request& request, Duration wait) {
  wire.send(request, wait);
  try {
    co_await request;
    co_return;
  } catch (const gyre::Error&) {
    wire.end_output();
  }
  Wait moment(Wait::until_woken);
  MemberTimer<Wait, &Wait::wake> timer(moment);
  Context::current().loop().set_timer(timer, time_to_withdraw);
  request.echo = &moment;
  co_await moment;
  request.echo = nullptr;
  if (request.failure) {
    request.stage = Request::Stage::unsent;
  }
  if (request.stage != Request::Stage::answered) {
    throw Context::current().cancellation_error();
  }
}

}  // namespace

struct Engine::Journey {
  std::shared_ptr<Server> server;
  bool is_asking = false;
  int hops = 0;
  TimePoint began;
  Backoff backoff = fresh_backoff;
};

Engine::Engine(Loop& loop, Options options)
    : loop_(loop),
      dialer_(std::move(options)),
      servers_(loop, dialer_),
      subscriber_(loop, [this] { return servers_.dial_any(); }, dialer_.options().timeout) {}

void Engine::share_among(unsigned worker_count) {
  servers_.resize_pools(dialer_.options().pool_size / worker_count);
}

Step<> Engine::run(std::span<const Command> commands, detail::Into into) {
  if (dialer_.layout() == Dialer::Layout::cluster && needs_every_node(commands[0])) {
    throw gyre::Error(Code::internal, fmt::format("{} would reach only one node of the cluster",
                                                  name_of(commands[0])));
  }
  const std::optional<Duration> wait =
      commands.size() == 1 ? blocking_time(commands[0]) : std::nullopt;
  const Outcall outcall({"Redis", name_of(commands[0])});
  Journey journey{.server = servers_.server_for(leading(commands)), .began = loop_.now()};
  while (true) {
    Request request(commands, journey.is_asking);
    try {
      if (wait) {
        co_await run_blocking(*journey.server, request, *wait);
      } else {
        journey.server->submit(request);
        co_await request;
      }
    } catch (const gyre::Error& cancellation) {
      fail(request, cancellation);
    }
    if (!request.failure && !request.refused) [[likely]] {
      deliver(request, into);
      co_return;
    }
    co_await prepare_retry(journey, request);
  }
}

Step<> Engine::run_blocking(Server& server, Request& request, Duration wait) {
  try {
    co_await server.use_own([&](Wire& wire) { return block_on(wire, request, wait); });
  } catch (const gyre::Error& error) {
    if (Context::current().is_cancelled()) {
      throw;
    }
    request.fail(error);
  }
}

// Throws, unless the request is known not to have run, and has a chance elsewhere or later.
Step<> Engine::prepare_retry(Journey& journey, Request& request) {
  const bool is_late = loop_.now() >= later(journey.began, dialer_.options().timeout);
  if (request.failure) {
    servers_.doubt();
    // The one server's shared connection has done its own waiting.
    const bool has_waited =
        dialer_.layout() != Dialer::Layout::cluster && !blocking_time(request.commands[0]);
    if (request.stage != Request::Stage::unsent || request.failure->code() != Code::unavailable ||
        is_late || has_waited) {
      fail(request, *request.failure);
    }
  } else if (const std::string_view text = error_in(request); is_redirection(text)) {
    if (++journey.hops > most_hops) {
      throw gyre::Error(Code::unavailable, fmt::format("Redis's nodes keep redirecting: {}", text));
    }
    journey.server = servers_.redirect(*journey.server, text);
    journey.is_asking = text.starts_with("ASK ");
    // Nodes that disagree need a moment to hear from each other.
    if (journey.hops > 3) {
      co_await journey.backoff.pause();
    }
    co_return;
  } else {
    const Error error(text);
    const bool is_replica = error.prefix() == "READONLY";
    if (is_replica && dialer_.layout() != Dialer::Layout::cluster) {
      journey.server->retire();
    }
    if (!is_passing(text) || is_late) {
      throw Error(text);
    }
    servers_.doubt();
  }
  co_await journey.backoff.pause();
  journey.server = servers_.server_for(leading(request.commands));
  journey.is_asking = false;
  journey.hops = 0;
}

Step<> Engine::run_watched(Watched& watched, std::span<const Command> commands, detail::Into into) {
  if (watched.wire == nullptr) {
    throw gyre::Error(Code::internal, "the Redis of a watch is used after the watch has ended");
  }
  const Outcall outcall({"Redis", name_of(commands[0])});
  Request request(commands, false);
  watched.wire->send(request, blocking_time(commands[0]).value_or(Duration::zero()));
  try {
    co_await request;
  } catch (const gyre::Error& cancellation) {
    fail(request, cancellation);
  }
  if (request.failure) {
    servers_.doubt();
    fail(request, *request.failure);
  }
  if (request.refused) {
    const std::string_view text = error_in(request);
    if (is_redirection(text)) {
      servers_.redirect(*watched.server, text);
    }
    watched.is_overtaken = is_redirection(text) || text.starts_with("TRYAGAIN");
    throw Error(text);
  }
  if (commands.size() > 1 && Reader(request.reply.view()).next().kind == Value::Kind::null) {
    watched.is_overtaken = true;
    throw gyre::Error(Code::conflict, "it kept being changed by others; try again");
  }
  deliver(request, into);
}

Step<> Engine::watch(std::vector<std::string> keys, std::function<Step<>(Redis)> work) {
  const Command start("WATCH", each(keys));
  const Command end("UNWATCH");
  std::minstd_rand random(static_cast<unsigned>(loop_.read_clock().time_since_epoch().count()));
  const TimePoint give_up = later(loop_.now(), dialer_.options().timeout);
  Backoff backoff = fresh_backoff;
  for (int attempt = 1;;) {
    const std::shared_ptr<Server> server = servers_.server_for(start);
    const gyre::detail::Shared<Watched> watched(new Watched);
    const auto try_once = [&](Wire& wire) -> Step<> {
      const auto forget = [](Watched* ended) { ended->wire = nullptr; };
      const std::unique_ptr<Watched, decltype(forget)> guard(&*watched);
      watched->server = server.get();
      watched->wire = &wire;
      try {
        co_await run_watched(*watched, {&start, 1}, {});
        co_await work(Redis({this, watched}));
        watched->is_overtaken = false;
      } catch (const gyre::Error&) {
        if (!watched->is_overtaken || attempt == most_watches) {
          throw;
        }
      }
      // Nobody waits for this, since the work is done whatever becomes of it.
      Request unwatch({&end, 1}, false);
      wire.send(unwatch);
    };
    try {
      co_await server->use_own(try_once);
    } catch (const gyre::Error& error) {
      if (watched->server != nullptr || error.code() != Code::unavailable ||
          loop_.now() >= give_up) {
        throw;
      }
      servers_.doubt();
    }
    if (watched->server == nullptr) {
      co_await backoff.pause();
    } else if (watched->is_overtaken) {
      co_await sleep(Duration(random() % (1U << std::min(attempt++, 7))));
    } else {
      co_return;
    }
  }
}

}  // namespace gyre::redis
