#include <gyre/net/address.hpp>

#include "net/sockets.hpp"
#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

using net::Address;

TEST(Addresses, AreOnLoopbackUnlessAHostIsNamed) {
  EXPECT_EQ(Address().to_string(), "127.0.0.1:8080");
  EXPECT_EQ(Address::parse("81").to_string(), "127.0.0.1:81");
  EXPECT_EQ(Address::parse("localhost:81").to_string(), "127.0.0.1:81");
  EXPECT_EQ(Address::parse("0.0.0.0:81").to_string(), "0.0.0.0:81");
  EXPECT_EQ(Address::parse("[0::1]:65535").to_string(), "[::1]:65535");
}

TEST(Addresses, ThatAreUnclearAreRefusedWithExamples) {
  for (const char* text :
       {"", ":80", "65536", "-1", "1.2.3.4", "1.2.3:80", "::1:80", "80 ", "a:"}) {
    EXPECT_THAT(error_from([&] { Address::parse(text); }).message(), HasSubstr("127.0.0.1:8080"));
  }
}

TEST(Listeners, NeverShareAPortWithAnotherProgramsSockets) {
  const Descriptor held = net::open_shared_listener(Address::parse("0"));
  const Address address = Address::local_of(held.number());
  EXPECT_EQ(Address::local_of(net::join_shared_listeners(address).number()), address);
  EXPECT_THAT(error_from([&] { net::open_listener(address); }).message(), HasSubstr("in use"));
  EXPECT_THAT(error_from([&] { net::open_shared_listener(address); }).message(),
              HasSubstr("in use"));
}

}  // namespace
}  // namespace gyre::testing
