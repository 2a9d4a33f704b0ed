// Finds the highest steady rate at which a recommendation server answers 99% in full within 20 ms.
//
//   asker ADDRESS USERS SECONDS
//
// Calls are due at even intervals whatever the server does, and are timed from then.

#include <cmath>
#include <deque>
#include <iostream>
#include <random>

#include "streams/session.hpp"
#include "wire/supervised.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr auto limit = 20ms;
constexpr std::size_t connections = 16;

std::size_t take_varint(std::string_view& bytes) {
  std::size_t value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.at(0));
    bytes.remove_prefix(1);
    value |= std::size_t{byte & 0x7fU} << shift;
    if (byte < 0x80) {
      return value;
    }
  }
}

// Ten items, and not degraded.
bool is_full(std::string_view reply) {
  constexpr std::size_t item_tag = 0x0a;
  constexpr std::size_t degraded_tag = 0x28;
  int items = 0;
  for (reply = reply.substr(5); !reply.empty();) {
    const std::size_t tag = take_varint(reply);
    if (tag == degraded_tag) {
      return false;
    }
    items += tag == item_tag ? 1 : 0;
    const std::size_t size = take_varint(reply);
    reply = reply.substr(size);
  }
  return items == 10;
}

struct Call {
  Clock::time_point due;
  std::string request;
  std::string reply;
  bool is_well = false;
};

class Asker {
 public:
  Asker(const LoopbackAddress& address, std::size_t users) : users_(users) {
    while (sessions_.size() < connections) {
      Descriptor socket = open_tcp_socket(0);
      checked(connect(socket.number(), address.data(), address.size()), "connect");
      sessions_.emplace_back(std::move(socket), false, configure, this);
    }
  }

  /// Gives up as soon as over 1% of the planned calls have missed.
  bool sustains(double rate, double seconds) {
    const auto planned = static_cast<std::size_t>(rate * seconds);
    const Clock::time_point start = Clock::now();
    const auto due = [&](std::size_t index) {
      return start + std::chrono::duration_cast<Clock::duration>(
                         Seconds(static_cast<double>(index) / rate));
    };
    missed_ = 0;
    for (std::size_t begun = 0; begun < planned && missed_ <= planned / 100;) {
      for (const auto now = Clock::now(); begun < planned && due(begun) <= now; ++begun) {
        ask(sessions_[begun % connections], due(begun));
      }
      turn(sessions_, std::max(due(begun) - Clock::now(), Clock::duration(0)));
    }
    while (open_ > 0) {
      turn_in_time(sessions_);
    }
    return missed_ <= planned / 100;
  }

 private:
  void ask(const Session& session, Clock::time_point due) {
    const std::string user = std::to_string(1 + (random_() % users_));
    const auto size = static_cast<char>(user.size());
    auto* call =
        new Call{due, std::string{0, 0, 0, 0, static_cast<char>(size + 2), 0x0a, size} + user};
    const auto fields = call_head("/recommend.v1.Recommender/Recommend");
    const nghttp2_data_provider body{{.ptr = call}, give};
    nghttp2_submit_request(session.get(), nullptr, fields.data(), fields.size(), &body, call);
    ++open_;
  }

  static Call& call_of(nghttp2_session* session, std::int32_t id) {
    return *static_cast<Call*>(nghttp2_session_get_stream_user_data(session, id));
  }

  static ssize_t give(nghttp2_session* /*session*/, std::int32_t /*id*/, std::uint8_t* room,
                      std::size_t size, std::uint32_t* flags, nghttp2_data_source* source,
                      void* /*user*/) {
    std::string& request = static_cast<Call*>(source->ptr)->request;
    const std::size_t count = request.copy(reinterpret_cast<char*>(room), size);
    *flags |= request.erase(0, count).empty() ? NGHTTP2_DATA_FLAG_EOF : 0;
    return static_cast<ssize_t>(count);
  }

  static int on_header(nghttp2_session* session, const nghttp2_frame* frame,
                       const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                       std::size_t value_size, std::uint8_t /*flags*/, void* /*user*/) {
    if (text_of(name, name_size) == "grpc-status") {
      call_of(session, frame->hd.stream_id).is_well = text_of(value, value_size) == "0";
    }
    return 0;
  }

  static int on_data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id,
                     const std::uint8_t* bytes, std::size_t size, void* /*user*/) {
    call_of(session, id).reply += text_of(bytes, size);
    return 0;
  }

  static int on_closed(nghttp2_session* session, std::int32_t id, std::uint32_t /*code*/,
                       void* user) {
    const std::unique_ptr<Call> call(&call_of(session, id));
    Asker& asker = *static_cast<Asker*>(user);
    --asker.open_;
    if (!call->is_well || Clock::now() - call->due > limit || !is_full(call->reply)) {
      ++asker.missed_;
    }
    return 0;
  }

  static void configure(nghttp2_session_callbacks* callbacks) {
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_closed);
  }

  std::size_t users_;
  std::deque<Session> sessions_;
  std::mt19937 random_{1};
  std::size_t open_ = 0;
  std::size_t missed_ = 0;
};

// Doubles the rate until it fails, then halves the gap. A stall of the machine can fail one try.
double highest_rate(Asker& asker, double seconds) {
  const auto holds = [&](double rate) {
    return asker.sustains(rate, seconds) || asker.sustains(rate, seconds);
  };
  double low = 0;
  double high = 400;
  asker.sustains(high, seconds);
  while (high < 1e6 && holds(high)) {
    low = high;
    high *= 2;
  }
  for (int step = 0; step < 5; ++step) {
    const double middle = (low + high) / 2;
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  try {
    const std::vector<std::string> words(arguments, arguments + count);
    bench::Asker asker(bench::LoopbackAddress(words.at(1)), std::stoul(words.at(2)));
    const double rate = bench::highest_rate(asker, std::stod(words.at(3)));
    std::cout << "{\"rate\": " << rate << "}\n";
  } catch (const std::exception& error) {
    std::cerr << "asker: " << error.what() << '\n';
    return 1;
  }
}
