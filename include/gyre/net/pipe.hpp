// A Socket with a pipeline: typed messages in and out. Either await them with `receive`, or have
// them handed to an event handler by `handle`. Nothing is decoded ahead of that, so the stages can
// be changed between any two messages.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include <gyre/net/socket.hpp>

namespace gyre::net {

/// Is told what happens on a pipe. What it throws fails the connection.
class PipeEvents {
 public:
  virtual ~PipeEvents() = default;

  /// The codec has a message.
  virtual void on_message() = 0;
  virtual void on_drained() {}
  /// No more messages will come. It is told again if the connection then closes or fails.
  virtual void on_end() = 0;
};

/// The part of a Pipe that does not depend on its types.
class AnyPipe {
 public:
  /// Its `read` calls take bytes from under the pipeline.
  Socket& socket() { return socket_; }

  /// Ends the pipeline. What it has not decoded stays in the socket.
  Socket release() &&;

  bool is_congested() const;
  bool is_reusable() const { return socket_.is_reusable(); }

  /// For an event handler: no message is handed over between these two. Nor is one while the pipe
  /// is congested, unless `always_read` has been called, as a client of a slow server has to.
  void pause();
  void resume();
  void always_read();

  /// For an event handler: no more messages are handed over, and `handle` returns.
  void finish();

  /// Null stops the events.
  void set_events(PipeEvents* events);

  /// Throws what the connection has failed with, if it has.
  void check() const;

 protected:
  explicit AnyPipe(Socket socket) : socket_(std::move(socket)) {}

  void set_codec(std::unique_ptr<AnyCodec> codec);
  AnyCodec& codec() const;
  Step<bool> decode_next();
  Buffer& output();
  Step<> drained();
  Step<> run_events(PipeEvents& events);

 private:
  Socket socket_;
};

template <class In, class Out>
class Pipe : public AnyPipe {
 public:
  template <class Stages>
  Pipe(Socket socket, Stages stages) : AnyPipe(std::move(socket)) {
    set_stages(std::move(stages));
  }
  Pipe(Socket socket, std::unique_ptr<Codec<In, Out>> made) : AnyPipe(std::move(socket)) {
    set_codec(std::move(made));
  }

  /// Replaces the stages, for all that has yet to be received or sent.
  template <class Stages>
  void set_stages(Stages stages) {
    static_assert(std::is_base_of_v<Codec<In, Out>, PipelineOf<Stages>>,
                  "To change a Pipe's In or Out type, make a new Pipe from its release().");
    set_codec(std::make_unique<PipelineOf<Stages>>(pipeline(std::move(stages))));
  }

  /// Nothing once the peer has ended, or the service is stopping, between two messages. An end
  /// inside one throws. A cancelled wait loses no message.
  Step<std::optional<In>> receive() {
    if (co_await decode_next()) {
      co_return take();
    }
    co_return std::nullopt;
  }

  /// Encodes the message at once, and waits while the pipe is congested.
  Step<> send(const Out& message) {
    post(message);
    return drained();
  }

  /// Never waits. Throws `overloaded` if 64 MiB is unsent already.
  void post(const Out& message) { typed().encode(message, output()); }

  /// Calls `handler.on_message(pipe, message)` for each message as it arrives, with no Step in
  /// between, until the input ends. A handler may also have `on_open(pipe)`, `on_drained(pipe)` and
  /// `on_close(pipe)`, which is called however it ends.
  template <class Handler>
  Step<> handle(Handler handler) {
    struct Adapter final : PipeEvents {
      Adapter(Pipe& of, Handler& to) : pipe(of), handler(to) {}
      ~Adapter() override {
        if constexpr (requires { handler.on_close(pipe); }) {
          handler.on_close(pipe);
        }
      }
      void on_message() override { handler.on_message(pipe, pipe.take()); }
      void on_drained() override {
        if constexpr (requires { handler.on_drained(pipe); }) {
          handler.on_drained(pipe);
        }
      }
      void on_end() override {}

      Pipe& pipe;
      Handler& handler;
    };
    if constexpr (requires { handler.on_open(*this); }) {
      handler.on_open(*this);
    }
    Adapter adapter(*this, handler);
    co_await run_events(adapter);
  }

  /// For `PipeEvents::on_message`.
  In take() { return typed().take(); }

 private:
  Codec<In, Out>& typed() const { return static_cast<Codec<In, Out>&>(codec()); }
};

template <class Stages>
Pipe(Socket, Stages) -> Pipe<typename PipelineOf<Stages>::In, typename PipelineOf<Stages>::Out>;

/// Runs an event handler on a connection, until its input ends.
template <class Stages, class Handler>
Step<> handle(Socket socket, Stages stages, Handler handler) {
  Pipe pipe(std::move(socket), std::move(stages));
  co_await pipe.handle(std::move(handler));
}

}  // namespace gyre::net
