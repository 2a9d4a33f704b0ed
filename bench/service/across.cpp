// Calls that go from a node with no data role to one with it. Each reply is checked.

#include <gyre/gyre.hpp>

struct Words {
  std::string text;
};

struct Parrot {
  std::int64_t calls = 0;

  Words say(Words words) {
    ++calls;
    return words;
  }
};

struct Repeat {
  Words operator()(Words words) const { return words; }
};

namespace {

struct Calls {
  enum class Kind { session, service };
  struct Request {
    Kind kind;
    unsigned lanes;
    unsigned size;
    unsigned ms;
  };

  gyre::Sessions<Parrot> parrots;
  gyre::Service<Repeat> repeat;

  gyre::Step<std::uint64_t> operator()(Request request) const {
    constexpr unsigned keys = 10'000;
    const Words words{std::string(request.size, 'x')};
    const gyre::TimePoint end = gyre::Clock::now() + gyre::Duration(request.ms);
    std::uint64_t begun = 0;
    const auto lane = [&]() -> gyre::Step<> {
      while (gyre::Clock::now() < end) {
        ++begun;
        gyre::Step<Words> call =
            request.kind == Kind::service
                ? repeat(words)
                : parrots[std::to_string(begun % keys)].call<&Parrot::say>(words);
        const Words reply = co_await std::move(call);
        if (reply.text != words.text) {
          throw gyre::Error(gyre::Code::internal, "a reply has the wrong text");
        }
      }
    };
    gyre::Scope lanes;
    while (lanes.size() < request.lanes) {
      lanes.adopt(lane());
    }
    co_await lanes.join();
    co_return begun;
  }
};

}  // namespace

void gyre_module(gyre::App& app) {
  app.session<Parrot, &Parrot::say>({.role = gyre::Role::data});
  app.service<Repeat>(gyre::Role::data);
  app.cmd<Calls>("GET /calls");
  app.cmd("GET /plaintext", [] { return "Hello, World!"; });
}
