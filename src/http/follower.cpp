// Server-sent events, by the HTML standard's section 9.2.

#include "http/follower.hpp"

#include <gyre/http/events.hpp>
#include <gyre/observe/log.hpp>
#include <gyre/reflect/json.hpp>

#include "app/version.hpp"
#include "http/heir.hpp"
#include "http/http_exchange.hpp"
#include "http/syntax.hpp"
#include "reflect/base64.hpp"

namespace gyre::http {
namespace {

constexpr std::size_t most_keys = 64;
constexpr std::size_t most_unsent = std::size_t{4} << 20;
constexpr Duration keep_alive_period = std::chrono::seconds(15);
constexpr std::string_view stream_type = "text/event-stream";

std::vector<Header> stream_headers() {
  return {{"Cache-Control", "no-cache, no-transform"}, {"X-Accel-Buffering", "no"}};
}

// Any of CR, LF and CR LF ends a line, so each line of the text gets a field of its own.
void write_field(Buffer& out, std::string_view name, std::string_view text) {
  for (bool has_more = true; has_more;) {
    const std::size_t end = text.find_first_of("\r\n");
    out.append(name);
    out.append(": ");
    out.append(text.substr(0, end));
    out.push_back('\n');
    has_more = end != std::string_view::npos;
    text.remove_prefix(!has_more ? 0 : end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  }
}

void write_event(Buffer& out, std::string_view name, std::string_view data) {
  if (!name.empty()) {
    write_field(out, "event", name);
  }
  write_field(out, "data", data);
  out.push_back('\n');
}

void write_delivery(Buffer& out, const Delivery& delivery) {
  struct Change {
    std::string topic;
    std::string key;
    std::optional<std::string> user;
  };
  if (delivery.kind != Delivery::Kind::message) {
    const bool is_gap = delivery.kind == Delivery::Kind::gap;
    write_event(out,
                is_gap                                    ? "gap"
                : delivery.kind == Delivery::Kind::joined ? "joined"
                                                          : "left",
                to_json(Change{std::string(delivery.topic), std::string(delivery.key),
                               is_gap ? std::nullopt : std::optional<std::string>(delivery.body)}));
  } else if (delivery.form == gyre::detail::Post::Form::binary) {
    write_event(out, {}, reflect::encode_base64(delivery.body));
  } else {
    write_event(out, {}, delivery.body);
  }
}

// A comment keeps proxies from closing it, and shows whether the client is still there.
constexpr std::string_view comment = ":\n";

class ConnectionFollower final : public Follower, public net::Protocol {
 public:
  ConnectionFollower(net::Connection& connection, Wishes wishes)
      : Follower(connection.loop()), connection_(connection) {
    follow(std::move(wishes));
    connection.set_timeout(keep_alive_period);
    if (connection.is_shutting_down()) {
      connection.close();
    }
  }

 private:
  bool is_open() const override { return connection_.is_open(); }
  Buffer& output() override { return connection_.output(); }
  std::size_t unsent() const override { return connection_.unsent(); }
  void close() override { connection_.close(); }

  std::size_t on_input(net::Connection& /*connection*/, std::span<char> bytes) override {
    return bytes.size();
  }
  void on_timeout(net::Connection& connection) override {
    connection.output().append(comment);
    connection.set_timeout(keep_alive_period);
  }
  void on_closed(net::Connection& /*connection*/, int /*error*/) override { delete this; }

  net::Connection& connection_;
};

class StreamFollower final : public Follower, public Http2Stream::Observer, private Timer {
 public:
  StreamFollower(Loop& loop, Http2Stream::Handle stream, Wishes wishes)
      : Follower(loop), loop_(loop), stream_(std::move(stream)) {
    follow(std::move(wishes));
    stream_->observe(*this);
    loop.set_timer(*this, keep_alive_period);
  }

  void on_news() override {
    if (stream_->is_closed()) {
      delete this;
    } else if (stream_->connection()->is_shutting_down()) {
      close();
    }
  }

 private:
  bool is_open() const override { return !stream_->has_output_ended(); }
  Buffer& output() override { return stream_->output(); }
  std::size_t unsent() const override { return stream_->unsent(); }
  void close() override { stream_->end_output(); }

  void on_timer() override {
    if (is_open()) {
      output().append(comment);
      loop_.set_timer(*this, keep_alive_period);
    }
  }

  Loop& loop_;
  Http2Stream::Handle stream_;
};

struct NewFollower final : Heir {
  void inherit(Server& /*server*/, net::Connection& connection) override {
    connection.set_protocol(*new ConnectionFollower(connection, std::move(wishes)));
  }

  void inherit_stream(Http2Stream::Handle stream) override {
    Loop& loop = stream->connection()->loop();
    (new StreamFollower(loop, std::move(stream), std::move(wishes)))->on_news();
  }

  Follower::Wishes wishes;
};

}  // namespace

void Follower::follow(Wishes wishes) {
  for (const Wish& wish : wishes.keys) {
    listeners_.emplace_back(*this).cursor = wish.since.value_or("");
  }
  subscribing_.adopt(subscribe(std::move(wishes)));
}

// The first id tells the client where it stands, so it misses nothing even if it is cut off at
// once.
Step<> Follower::subscribe(Wishes wishes) {
  try {
    for (std::size_t index = 0; index < wishes.keys.size(); ++index) {
      Wish& wish = wishes.keys[index];
      Listener& listener = listeners_[index];
      listener.cursor = (co_await listener.subscribe(*wishes.runtime, wish.plan, wish.key,
                                                     wish.since, wishes.user))
                            .cursor;
    }
    if (is_open()) {
      write_id();
      output().push_back('\n');
    }
  } catch (const Error& error) {
    log::warning("closing an event stream", {{"error", error.message()}});
    close();
  }
}

void Follower::write_id() {
  Buffer& out = output();
  for (const Listener& listener : listeners_) {
    out.append(&listener == &listeners_.front() ? "id: " : ",");
    out.append(listener.cursor);
  }
  out.push_back('\n');
}

void Follower::deliver(Listener& listener, const Delivery& delivery) {
  if (!is_open()) {
    return;
  }
  if (unsent() >= most_unsent) {
    write_event(output(), "dropped", "too slow: the backlog is full");
    close();
    return;
  }
  if (delivery.kind <= Delivery::Kind::gap) {
    listener.cursor = delivery.cursor.to_text();
    write_id();
  }
  Buffer& event = delivery.encoded[Delivery::event];
  if (event.empty()) {
    write_delivery(event, delivery);
  }
  output().append(event.view());
}

void Events::send_to(Exchange& erased) const {
  HttpExchange& exchange = HttpExchange::of(erased);
  if (keys.empty() || keys.size() > most_keys) {
    throw Error(Code::invalid_argument, "an event stream follows from 1 to 64 keys");
  }
  auto heir = std::make_unique<NewFollower>();
  heir->wishes.runtime = &keys.front().topic().version.runtime();
  heir->wishes.user = user;
  std::string_view ids =
      exchange.header("last-event-id").value_or(since ? std::string_view(*since) : "");
  const bool is_from_oldest = ids == "0";
  if (!ids.empty() && !is_from_oldest &&
      std::cmp_not_equal(std::ranges::count(ids, ',') + 1, keys.size())) {
    throw Error(Code::invalid_argument, "the last event's id is not one of this stream's");
  }
  for (const AnyTopicKey& key : keys) {
    const std::string_view id = is_from_oldest ? "0" : take_until(ids, ',');
    if (!id.empty() && id != "0" && !Cursor::parse(id)) {
      throw Error(Code::invalid_argument, "the last event's id is not one of this stream's");
    }
    heir->wishes.keys.push_back(
        {key.topic().plan, key.key(), id.empty() ? std::nullopt : std::optional<std::string>(id)});
  }
  exchange.hand_over({.content_type = stream_type, .headers = stream_headers()}, std::move(heir));
}

std::optional<std::string_view> EventStream::last_event_id() const {
  return HttpExchange::of(*exchange_).header("last-event-id");
}

Step<> EventStream::send(const Event& event) const {
  const auto has_break = [](std::string_view text) {
    return text.find_first_of({"\r\n\0", 3}) != std::string_view::npos;
  };
  if (has_break(event.name) || has_break(event.id)) {
    throw Error(Code::internal, "an event's name or id has a line break");
  }
  if (!HttpExchange::of(*exchange_).extras().has_replied()) {
    stream_.start({.content_type = std::string(stream_type), .headers = stream_headers()});
  }
  Buffer out;
  if (!event.id.empty()) {
    write_field(out, "id", event.id);
  }
  write_event(out, event.name, event.data);
  return stream_.write(out.view());
}

}  // namespace gyre::http
