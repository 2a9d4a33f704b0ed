// A client that is sent Topics' messages as server-sent events. It ends when the client goes.
#pragma once

#include <deque>

#include <gyre/core/loop.hpp>

#include "app/subscriber.hpp"
#include "http/http2_stream.hpp"

namespace gyre::http {

class Follower {
 public:
  struct Wish {
    TopicPlan plan;
    std::string key;
    std::optional<std::string> since;
  };

  struct Wishes {
    Runtime* runtime = nullptr;
    std::vector<Wish> keys;
    std::optional<std::string> user;
  };

  virtual ~Follower() = default;

 protected:
  explicit Follower(Loop& loop) : subscribing_(loop) {}

  void follow(Wishes wishes);

  virtual bool is_open() const = 0;
  virtual Buffer& output() = 0;
  virtual std::size_t unsent() const = 0;
  /// Sends what was written, and ends the reply. It does not destroy the follower at once.
  virtual void close() = 0;

 private:
  class Listener final : public Subscriber {
   public:
    explicit Listener(Follower& follower) : follower_(follower) {}

    /// Empty until it has subscribed.
    std::string cursor;

   private:
    void on_delivery(const Delivery& delivery) override { follower_.deliver(*this, delivery); }
    bool is_congested() const override {
      return follower_.unsent() >= Stream::congestion_threshold;
    }

    Follower& follower_;
  };

  Step<> subscribe(Wishes wishes);
  void deliver(Listener& listener, const Delivery& delivery);
  void write_id();

  std::deque<Listener> listeners_;
  Scope subscribing_;
};

}  // namespace gyre::http
