// Whatever takes the messages of a Topic's key: a WebSocket, an event stream or a Step.
#pragma once

#include <array>
#include <memory>

#include <gyre/core/scope.hpp>

#include "app/topic_plan.hpp"

namespace gyre {

class Feed;
class Runtime;

/// Views, valid while it is being delivered.
struct Delivery {
  enum class Kind { message, gap, joined, left };

  Kind kind;
  std::string_view topic;
  std::string_view key;
  Cursor cursor = {};
  detail::Post::Form form = {};
  /// The message, or the user.
  std::string_view body = {};

  /// The first subscriber that needs it in one of these forms leaves that here for the rest.
  enum Encoding { raw, raw_deflated, envelope, envelope_deflated, event, encoding_count };
  mutable std::array<Buffer, encoding_count> encoded = {};
};

class Subscriber : public Link<Subscriber> {
 public:
  Subscriber() = default;
  virtual ~Subscriber();

  /// Ends once nothing that is published can be missed. What `since` asks for is replayed after
  /// that, and no message is given twice. `user` is for presence. It is called once.
  Step<Joined> subscribe(Runtime& runtime, const TopicPlan& plan, std::string key,
                         std::optional<std::string> since, std::optional<std::string> user);

 private:
  friend class Feed;

  /// It must not destroy any Subscriber.
  virtual void on_delivery(const Delivery& delivery) = 0;
  /// A replay goes no faster than this allows.
  virtual bool is_congested() const = 0;

  Step<> replay(bool is_from_oldest);

  Feed* feed_ = nullptr;
  /// The number of the last message that it has had. It takes none as they come while this is at
  /// its highest.
  std::uint64_t live_after_ = UINT64_MAX;
  Cursor replayed_;
  std::optional<std::string> user_;
  std::unique_ptr<Scope> replaying_;
};

}  // namespace gyre
