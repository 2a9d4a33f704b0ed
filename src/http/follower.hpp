// A connection that is sent Topics' messages as server-sent events. It ends with its connection.
#pragma once

#include <deque>

#include <gyre/net/connection.hpp>

#include "app/subscriber.hpp"

namespace gyre::http {

class Follower final : public net::Protocol {
 public:
  struct Wish {
    TopicPlan plan;
    std::string key;
    std::optional<std::string> since;
  };

  Follower(Runtime& runtime, net::Connection& connection, std::vector<Wish> wishes,
           std::optional<std::string> user);

 private:
  class Listener final : public Subscriber {
   public:
    explicit Listener(Follower& follower) : follower_(follower) {}

    /// Empty until it has subscribed.
    std::string cursor;

   private:
    void on_delivery(const Delivery& delivery) override { follower_.deliver(*this, delivery); }
    bool is_congested() const override { return follower_.connection_.is_congested(); }

    Follower& follower_;
  };

  Step<> subscribe(Runtime& runtime, std::vector<Wish> wishes, std::optional<std::string> user);
  void deliver(Listener& listener, const Delivery& delivery);
  void write_id();

  std::size_t on_input(net::Connection& /*connection*/, std::span<char> bytes) override {
    return bytes.size();
  }
  void on_timeout(net::Connection& connection) override;
  void on_closed(net::Connection& /*connection*/, int /*error*/) override { delete this; }

  net::Connection& connection_;
  std::deque<Listener> listeners_;
  Scope subscribing_;
};

}  // namespace gyre::http
