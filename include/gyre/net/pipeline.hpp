// A protocol's syntax, as typed stages that do no I/O. `pipeline(a, b, c)` stacks them, from the
// wire upwards. A stage names the types that it gives and takes, `In` and `Out`, and throws an
// Error at input that is malformed, which ends the connection.
//
// The first stage works on bytes:
//
//   std::optional<In> decode(std::string_view& input);  // takes one message off the front
//   void encode(const Out& message, Buffer& wire);
//   std::optional<In> finish(std::string_view& input);  // optional: the input has ended
//
// A later one works on the messages of the stage below. Either function may return an optional, to
// drop a message. `send` passes one of the stage's own to the stage below.
//
//   In decode(Below::In message);  // or decode(message, const auto& send)
//   Below::Out encode(const Out& message);
//   TimePoint wake(const Moment& moment, const auto& send);  // optional: returns the next time
#pragma once

#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gyre/core/buffer.hpp>
#include <gyre/core/time.hpp>

namespace gyre::net {

struct Moment {
  TimePoint now;
  TimePoint last_input;
  TimePoint last_output;
};

/// A pipeline whose stages' types are erased.
class AnyCodec {
 public:
  virtual ~AnyCodec() = default;

  /// Whether it has a message now. What stages send for themselves goes to `wire`.
  virtual bool decode(std::string_view& input, bool has_ended, Buffer& wire) = 0;
  virtual TimePoint wake(const Moment& moment, Buffer& wire) = 0;
};

template <class In, class Out>
class Codec : public AnyCodec {
 public:
  virtual void encode(const Out& message, Buffer& wire) = 0;

  /// After `decode` has returned true.
  In take() { return std::move(*std::exchange(decoded, std::nullopt)); }

 protected:
  std::optional<In> decoded;
};

namespace detail {

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class Stage>
struct First {
  static_assert(
      requires(Stage stage, std::string_view input, Buffer wire, typename Stage::Out out) {
        stage.decode(input).has_value();
        stage.encode(out, wire);
      },
      "Start a pipeline with a stage that works on bytes, such as net::Lines or "
      "net::LengthPrefix.");

  using In = typename Stage::In;
  using Out = typename Stage::Out;

  std::optional<In> decode(std::string_view& input, bool has_ended, Buffer& /*wire*/) {
    std::optional<In> message = stage.decode(input);
    if constexpr (requires { stage.finish(input); }) {
      if (!message && has_ended && !input.empty()) {
        return stage.finish(input);
      }
    }
    return message;
  }
  void encode(const Out& message, Buffer& wire) { stage.encode(message, wire); }
  TimePoint wake(const Moment& /*moment*/, Buffer& /*wire*/) { return never; }

  Stage stage;
};

template <class Below, class Stage>
struct Stacked {
  using In = typename Stage::In;
  using Out = typename Stage::Out;

  struct Send {
    void operator()(const typename Below::Out& message) const { below.encode(message, wire); }

    Below& below;
    Buffer& wire;
  };

  static constexpr bool sends = requires(Stage stage, typename Below::In in, Send send) {
    stage.decode(std::move(in), send);
  };
  static_assert(
      sends || requires(Stage stage, typename Below::In in) { stage.decode(std::move(in)); },
      "Give this stage a decode that takes the In of the stage before it.");

  std::optional<In> decode(std::string_view& input, bool has_ended, Buffer& wire) {
    while (auto lower = below.decode(input, has_ended, wire)) {
      std::optional<In> message;
      if constexpr (sends) {
        message = stage.decode(std::move(*lower), Send{below, wire});
      } else {
        message = stage.decode(std::move(*lower));
      }
      if (message) {
        return message;
      }
    }
    return std::nullopt;
  }

  void encode(const Out& message, Buffer& wire) {
    const auto& lower = stage.encode(message);
    if constexpr (!is_optional<std::remove_cvref_t<decltype(lower)>>) {
      below.encode(lower, wire);
    } else if (lower) {
      below.encode(*lower, wire);
    }
  }

  TimePoint wake(const Moment& moment, Buffer& wire) {
    const TimePoint next = below.wake(moment, wire);
    if constexpr (requires { stage.wake(moment, Send{below, wire}); }) {
      const TimePoint own = stage.wake(moment, Send{below, wire});
      return own < next ? own : next;
    }
    return next;
  }

  Below below;
  Stage stage;
};

template <class Stack>
auto stack_up(Stack stack) {
  return stack;
}

template <class Stack, class Next, class... Rest>
auto stack_up(Stack stack, Next next, Rest... rest) {
  return stack_up(Stacked<Stack, Next>{std::move(stack), std::move(next)}, std::move(rest)...);
}

}  // namespace detail

template <class Stack>
class Pipeline final : public Codec<typename Stack::In, typename Stack::Out> {
 public:
  using In = typename Stack::In;
  using Out = typename Stack::Out;

  explicit Pipeline(Stack stack) : stack_(std::move(stack)) {}

  bool decode(std::string_view& input, bool has_ended, Buffer& wire) override {
    this->decoded = stack_.decode(input, has_ended, wire);
    return this->decoded.has_value();
  }
  void encode(const Out& message, Buffer& wire) override { stack_.encode(message, wire); }
  TimePoint wake(const Moment& moment, Buffer& wire) override { return stack_.wake(moment, wire); }

  template <class... Stages>
  auto with(Stages... stages) && {
    auto taller = detail::stack_up(std::move(stack_), std::move(stages)...);
    return Pipeline<decltype(taller)>(std::move(taller));
  }

 private:
  Stack stack_;
};

/// The first may itself be a pipeline.
template <class First, class... Stages>
auto pipeline(First first, Stages... stages) {
  if constexpr (std::is_base_of_v<AnyCodec, First>) {
    return std::move(first).with(std::move(stages)...);
  } else {
    return Pipeline(detail::First<First>{std::move(first)}).with(std::move(stages)...);
  }
}

/// What `pipeline` makes of one stage or pipeline.
template <class Stages>
using PipelineOf = decltype(pipeline(std::declval<Stages>()));

}  // namespace gyre::net
