#include "grpc/client_engine.hpp"

#include <gyre/core/combine.hpp>

#include "grpc/fields.hpp"
#include "http/fields.hpp"
#include "http/request_encoder.hpp"
#include "observe/outcall.hpp"

namespace gyre::grpc {
namespace {

constexpr int most_refusals = 3;

[[noreturn]] void refuse(std::string problem) {
  throw Error(Code::invalid_argument, std::move(problem));
}

http::Location locate(const std::string& text) {
  const std::optional<net::Url> url = net::Url::parse(text);
  std::optional<http::Location> location = url ? http::Location::from(*url) : std::nullopt;
  if (!location || !url->scheme.starts_with("http") || location->target != "/" ||
      !url->user.empty() || url->password) {
    refuse(R"(expected a url such as "http://localhost:50051", or "https://..." for TLS)");
  }
  return std::move(*location);
}

// What ends a call before any server has spoken: its deadline, a full queue, or the breaker. The
// caller's own cancellation stays as it is.
[[noreturn]] void rethrow_as_call_error(const MethodInfo& method) {
  try {
    throw;
  } catch (const CallError&) {
    throw;
  } catch (const Error& error) {
    if (error.code() == Code::cancelled || error.code() == Code::internal) {
      throw;
    }
    throw ClientEngine::error_of(
        method, {static_cast<StatusCode>(grpc_status(error.code())), error.message()}, true);
  }
}

}  // namespace

ClientEngine::ClientEngine(ClientOptions options)
    : options_(std::move(options)),
      location_(locate(options_.url)),
      connecting_{.timeout = options_.connect_timeout},
      balancer_(options_.policy, location_.endpoint()) {
  if (std::min({options_.timeout, options_.connect_timeout, options_.ping_after,
                options_.ping_timeout}) <= Duration::zero()) {
    refuse("timeout, connect_timeout, ping_after and ping_timeout must be above 0");
  }
  if (!options_.tls.alpn.empty()) {
    refuse("gRPC is always HTTP/2, so leave out tls.alpn");
  }
  if (location_.is_tls()) {
    connecting_.tls.emplace(options_.tls);
    connecting_.server_name = options_.server_name.value_or(location_.host_name());
  } else if (options_.tls.ca || options_.tls.identity || options_.server_name) {
    refuse(R"(tls is set, so the url has to start with "https")");
  }
  for (const auto& [name, value] : options_.metadata) {
    metadata_.push_back(encode_metadatum(name, value.reveal()));
  }
  if (options_.token) {
    if (http::has_header(metadata_, "authorization")) {
      refuse("authorization is given twice, by token and by metadata");
    }
    metadata_.push_back(encode_metadatum("authorization", "Bearer " + options_.token->reveal()));
  }
}

CallError ClientEngine::error_of(const MethodInfo& method, const Status& status, bool is_harmless) {
  Code code = Code::internal;
  switch (status.code) {
    case StatusCode::deadline_exceeded:
      code = Code::deadline_exceeded;
      break;
    case StatusCode::unavailable:
    case StatusCode::resource_exhausted:
      code = is_harmless ? Code::unavailable : Code::outcome_unknown;
      break;
    case StatusCode::cancelled:
    case StatusCode::unknown:
    case StatusCode::internal:
    case StatusCode::data_loss:
      code = Code::outcome_unknown;
      break;
    default:
      break;
  }
  return {code, method.path, status};
}

Errand ClientEngine::prepare(const MethodInfo& method, const CallOptions& options) const {
  Errand errand{.method = method,
                .deadline = Context::current().deadline(),
                .is_compressed = compresses(options)};
  for (const auto& [name, value] : options.metadata) {
    errand.metadata.push_back(encode_metadatum(name, value));
  }
  http::add_trace_headers(errand.metadata);
  return errand;
}

http::Http2Pool& ClientEngine::pool_of(net::Backend& backend) const {
  if (!backend.connections) {
    backend.connections =
        Erased(new http::Http2Pool(backend.address, {.connecting = connecting_,
                                                     .ping_after = options_.ping_after,
                                                     .ping_timeout = options_.ping_timeout}));
  }
  return *static_cast<http::Http2Pool*>(backend.connections.get());
}

std::unique_ptr<ClientStream> ClientEngine::open_on(const std::shared_ptr<net::Backend>& backend,
                                                    const Errand& errand,
                                                    WaitQueue& waiters) const {
  http::Fields fields;
  fields.add_constant(":method", "POST");
  fields.add_constant(":scheme", connecting_.tls ? "https" : "http");
  fields.add(":path", errand.method.path);
  fields.add(":authority", location_.host());
  fields.add_constant("te", "trailers");
  fields.add_constant("content-type", grpc_type);
  fields.add_constant("grpc-accept-encoding", "identity,gzip");
  std::string time_left;
  if (errand.deadline != never) {
    time_left = format_timeout(errand.deadline - Context::current().loop().now());
    fields.add("grpc-timeout", time_left);
  }
  if (errand.is_compressed) {
    fields.add_constant("grpc-encoding", "gzip");
  }
  for (const auto& [name, value] : metadata_) {
    if (!http::has_header(errand.metadata, name)) {
      fields.add_given(name, value);
    }
  }
  fields.add_given(errand.metadata);
  return std::make_unique<ClientStream>(backend, pool_of(*backend).open(fields, true),
                                        options_.max_message.bytes, waiters);
}

Step<ClientEngine::Attempt> ClientEngine::try_opening(std::shared_ptr<net::Backend> backend,
                                                      const Errand& errand, WaitQueue& waiters) {
  try {
    co_await pool_of(*backend).prepare();
  } catch (const Error& error) {
    if (Context::current().is_cancelled()) {
      throw;
    }
    co_return Attempt{{net::Verdict::unsent, error.message()}};
  }
  co_return Attempt{{net::Verdict::pending}, open_on(backend, errand, waiters)};
}

Step<ClientEngine::Attempt> ClientEngine::try_asking(std::shared_ptr<net::Backend> backend,
                                                     const Errand& errand, std::string_view request,
                                                     WaitQueue& waiters) {
  for (int refusals = 0;; ++refusals) {
    Attempt attempt{};
    if (pool_of(*backend).is_ready()) {
      attempt.stream = open_on(backend, errand, waiters);
    } else {
      attempt = co_await try_opening(backend, errand, waiters);
    }
    if (!attempt.stream) {
      co_return attempt;
    }
    ClientStream& stream = *attempt.stream;
    stream.stream().lend_output(request);
    while (!stream.has_only_message() && (stream.status() == nullptr || stream.is_inflating())) {
      if (stream.is_inflating()) {
        co_await yield();
        continue;
      }
      WaitQueue::Place place(waiters);
      co_await place;
    }
    const bool was_refused = stream.stream().was_refused();
    attempt.verdict = net::Verdict::answered;
    if (stream.status()->code == StatusCode::unavailable) {
      attempt.verdict = was_refused ? net::Verdict::unsent : net::Verdict::failed;
      attempt.cause = stream.status()->message;
    }
    if (!was_refused || refusals == most_refusals) {
      co_return attempt;
    }
  }
}

Step<> ClientEngine::ask_in_time(const MethodInfo& method, std::string_view request,
                                 const CallOptions& options, detail::Incoming reply) {
  const Errand errand = prepare(method, options);
  const net::CallTerms terms{options.is_safe.value_or(method.is_safe), options.key};
  WaitQueue waiters;
  const Attempt attempt = co_await balancer_.call<Attempt>(
      terms, [&](const auto& backend) { return try_asking(backend, errand, request, waiters); });
  if (!attempt.stream) {
    throw error_of(method, {StatusCode::unavailable, attempt.cause}, true);
  }
  ClientStream& stream = *attempt.stream;
  const bool has_reply = stream.status()->code == StatusCode::ok && stream.take(reply);
  if (options.received != nullptr) {
    *options.received = stream.received();
  }
  if (!has_reply) {
    throw error_of(method, *stream.status(),
                   terms.is_safe || attempt.verdict == net::Verdict::unsent);
  }
}

Step<> ClientEngine::ask(const MethodInfo& method, std::string_view request,
                         const CallOptions& options, detail::Incoming reply) {
  const Context& context = Context::current();
  const Duration limit = options.timeout.value_or(options_.timeout);
  if (options.received != nullptr) {
    *options.received = {};
  }
  const Outcall outcall({"gRPC", method.path});
  Step<> asking = ask_in_time(method, request, options, reply);
  if (later(context.loop().now(), limit) < context.deadline()) {
    asking = timeout(limit, std::move(asking));
  }
  try {
    co_await std::move(asking);
  } catch (const Error&) {
    rethrow_as_call_error(method);
  }
}

Step<std::unique_ptr<ClientStream>> ClientEngine::open(const Errand& errand, std::string_view key,
                                                       WaitQueue& waiters) {
  Step<Attempt> opening = balancer_.call<Attempt>(
      {.key = key}, [&](const auto& backend) { return try_opening(backend, errand, waiters); });
  const Context& context = Context::current();
  if (errand.deadline < context.deadline()) {
    opening = timeout(std::chrono::ceil<Duration>(errand.deadline - context.loop().now()),
                      std::move(opening));
  }
  try {
    Attempt attempt = co_await std::move(opening);
    if (!attempt.stream) {
      throw Error(Code::unavailable, attempt.cause);
    }
    co_return std::move(attempt.stream);
  } catch (const Error&) {
    rethrow_as_call_error(errand.method);
  }
}

}  // namespace gyre::grpc
