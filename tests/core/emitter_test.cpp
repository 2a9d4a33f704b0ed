#include <gyre/coordination.hpp>

#include "support/started.hpp"

namespace gyre::testing {
namespace {

class Emitters : public LoopTest {
 protected:
  auto note(char name) {
    return [this, name] { trace += name; };
  }

  Emitter<> emitter;
  std::string trace;
};

TEST_F(Emitters, CallListenersInOrderWhileTheyAreSubscribed) {
  Subscription first = emitter.on(note('a'));
  const Subscription second = emitter.once(note('b'));
  emitter.emit();
  emitter.emit();
  first = {};
  emitter.emit();
  EXPECT_EQ(trace, "aba");
  EXPECT_FALSE(emitter.has_listeners());
}

TEST_F(Emitters, LetAListenerChangeTheSubscriptions) {
  std::array<Subscription, 3> subscriptions;
  subscriptions[0] = emitter.on([&, name = std::string(40, 'a')] {
    subscriptions = {Subscription(), Subscription(), emitter.on(note('c'))};
    trace += name.back();
  });
  subscriptions[1] = emitter.on(note('b'));
  emitter.emit();
  EXPECT_EQ(trace, "a");
  emitter.emit();
  EXPECT_EQ(trace, "ac");
}

TEST_F(Emitters, CallAOnceListenerOnceEvenIfItEmits) {
  const Subscription subscription = emitter.once([&] {
    trace += 'a';
    emitter.emit();
  });
  emitter.emit();
  EXPECT_EQ(trace, "a");
}

TEST_F(Emitters, MayBeDestroyedByAListenerAndWithWaiters) {
  auto doomed = std::make_unique<Emitter<>>();
  const Subscription first = doomed->on([&] { doomed.reset(); });
  const Subscription second = doomed->on(note('b'));
  Started waiter(loop, doomed->next());
  doomed->emit();
  EXPECT_EQ(trace, "");
  EXPECT_EQ(waiter.failure(), Code::unavailable);
}

TEST_F(Emitters, PassOnAListenersException) {
  const Subscription subscription = emitter.once([] { throw Error(Code::conflict, "no"); });
  EXPECT_EQ(error_from([&] { emitter.emit(); }).code(), Code::conflict);
  EXPECT_NO_THROW(emitter.emit());
}

TEST_F(Emitters, NextGivesTheFirstEventAfterTheCall) {
  Emitter<std::string, int> pairs;
  Emitter<int> numbers;
  auto early = pairs.next();
  Started waiter(loop, numbers.next());
  for (const int number : {1, 2}) {
    pairs.emit("name", number);
    numbers.emit(number);
  }
  EXPECT_EQ(run(std::move(early)), std::tuple("name", 1));
  EXPECT_EQ(waiter.result(), 1);
}

TEST_F(Emitters, ForgetAWaiterThatIsCancelledOrDestroyed) {
  launch(loop, emitter.next()).reset();
  EXPECT_EQ(error_of(timeout(1ms, emitter.next())).code(), Code::deadline_exceeded);
  EXPECT_FALSE(emitter.has_listeners());
}

}  // namespace
}  // namespace gyre::testing
