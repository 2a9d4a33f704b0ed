// Mistakes that have to be stopped by the compiler, with advice. Each test defines one MISTAKE and
// expects the text that follows it in the first error. With none defined, this compiles.

#include <gyre/blocking.hpp>
#include <gyre/chain.hpp>
#include <gyre/grpc.hpp>
#include <gyre/net.hpp>
#include <gyre/snapshot.hpp>
#include <gyre/sql.hpp>

struct Input {
  int number;
};

struct Box {
  void fill(int& /*target*/) {}
  void put(int /*number*/) {}
};

struct Pointing {
  const char* text;
};

struct Unchecked {
  int number;
  void constrain(gyre::Rules<Unchecked> /*rules*/) const {}
};

struct Constructed {
  explicit Constructed(int /*number*/) {}
};

struct Derived : Input {
  int more;
};

gyre::Step<int> count() {
  co_return 1;
}

gyre::Step<> misuse([[maybe_unused]] gyre::App& app) {
  gyre::Scope scope;
#if MISTAKE == 1  // Pass spawn the function and its arguments
  scope.spawn([text = std::string("dangles")]() -> gyre::Step<> { co_return; }());
#elif MISTAKE == 2   // Put a Cmd's inputs in a struct
  app.cmd("GET /{id}", [](std::string id) { return id; });
#elif MISTAKE == 3   // Give a Cmd one input struct
  app.cmd("GET /", [](Input, Input) {});
#elif MISTAKE == 4   // Give a Cmd exactly one operator
  app.cmd("GET /", [](auto) {});
#elif MISTAKE == 5   // Make a handle a member
  app.cmd("GET /", [](gyre::Sessions<Box>) {});
#elif MISTAKE == 6   // Take a Session method's parameters by value
  app.session<Box, &Box::fill>();
#elif MISTAKE == 7   // Use a type that owns its data
  app.session<Pointing>();
#elif MISTAKE == 8   // the arguments that the method takes
  co_await app.session<Box>()["key"].call<&Box::put>("text");
#elif MISTAKE == 9   // a Step does nothing until it is awaited
  count();
#elif MISTAKE == 10  // Steps with one result type
  co_await gyre::any(count(), gyre::yield());
#elif MISTAKE == 11  // Start a pipeline with a stage that works on bytes
  gyre::net::pipeline(gyre::net::Compressed{}, gyre::net::Lines{});
#elif MISTAKE == 12  // Give this stage a decode that takes the In
  gyre::net::pipeline(gyre::net::Lines{}, gyre::net::Json<int>{}, gyre::net::Compressed{});
#elif MISTAKE == 13  // End these stages with one whose In and Out are net::Command
  app.commands("game", gyre::net::Lines{});
#elif MISTAKE == 14  // Pass offload values that own their data
  co_await gyre::offload([](std::string_view) {}, std::string_view("borrowed"));
#elif MISTAKE == 15  // call to consteval function
  co_await gyre::Sql().execute(std::string("made at run time").c_str());
#elif MISTAKE == 16  // Declare it as: static void constrain
  gyre::validate(Unchecked{});
#elif MISTAKE == 17  // throw gyre::Error to refuse the request
  app.group().use([] { return false; });
#elif MISTAKE == 18  // gyre::grpc::Reader<Request> and return a gyre::Step
  using Upload = gyre::grpc::Method<Input, Box, gyre::grpc::Kind::client_stream>;
  app.rpc(Upload{}, [](Input) { return Box{}; });
#elif MISTAKE == 19  // Return the method's reply message
  app.rpc(gyre::grpc::Method<Input, Box, gyre::grpc::Kind::unary>{}, [](Input) {});
#elif MISTAKE == 20  // Write a stage as Output
  app.stage("copying", [](const Input&, Box) {});
#elif MISTAKE == 21  // no bool, pointer or string
  gyre::snapshot::File("file").table<const char*>("texts");
#elif MISTAKE == 22  // Write co_return, not return
  app.cmd("GET /", []() -> gyre::Step<int> { return 1; });
#elif MISTAKE == 23  // Another Step needs co_await first
  app.cmd("GET /", []() -> gyre::Step<int> { co_return count(); });
#elif MISTAKE == 24  // Write co_await std::move
  auto step = count();
  co_await step;
#elif MISTAKE == 25  // Call a method of this handle's own Session type
  co_await app.session<Input>()["key"].call<&Box::put>(1);
#elif MISTAKE == 26  // Make a Session a plain struct
  app.session<Constructed>();
#elif MISTAKE == 27  // Make this struct's base class a field
  app.cmd("GET /", [] { return Derived{}; });
#endif
  co_await scope.join();
}
