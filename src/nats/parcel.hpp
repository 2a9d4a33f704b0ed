// A message that a worker holds, until it tells the server what has become of it.
#pragma once

#include <optional>
#include <string>

#include <gyre/core/list.hpp>
#include <gyre/nats/consumer.hpp>

#include "nats/codec.hpp"

namespace gyre::nats {

struct Parcel : Link<Parcel> {
  /// Null if it has not come from a consumer.
  static std::unique_ptr<Parcel> from(const Utterance& message);

  std::string payload;
  std::string ack_subject;
  Receipt receipt;
  /// Its stream's number and time for it.
  std::string stamp;
  std::string traceparent;
  std::string tracestate;
  /// Why no attempt can succeed, if that is known.
  std::optional<Error> rejection;
};

}  // namespace gyre::nats
