#include <fmt/core.h>

#include <gyre/redis/redis.hpp>

#include "net/digest.hpp"
#include "redis/resp.hpp"
#include "reflect/plain.hpp"

namespace gyre::redis {

void Command::add_text(std::string_view text) {
  write_string(text, body_);
  ++count_;
}

void Command::add_value(const reflect::Type& type, const void* value) {
  Buffer text;
  const auto write = [&](const reflect::Type& own, const void* held) {
    reflect::write_plain(own, held, text);
  };
  if (!reflect::unwrap(type, value, write)) {
    throw gyre::Error(Code::internal, "an argument of a Redis command is an empty optional");
  }
  add_text(text.view());
}

void Command::add_each(const reflect::Type& type, const void* values) {
  for (const reflect::Field& field : type.fields()) {
    reflect::unwrap(*field.type, field.in(values), [&](const reflect::Type& own, const void* held) {
      if (!field.name.empty()) {
        add_text(field.name);
      }
      add_value(own, held);
    });
  }
  if (type.extent != nullptr) {
    reflect::for_each_element(type, values, [&](const void* key, const void* element) {
      if (key != nullptr) {
        add_value(*type.key, key);
      }
      add_value(*type.element, element);
    });
  }
}

struct Script::Text final : gyre::detail::Counted {
  std::string source;
  std::string hash;
};

Script::Script(std::string_view source) : text_(new Text) {
  text_->source = source;
  text_->hash = net::to_hex(net::digest("SHA1", source));
}

std::string_view Script::source() const {
  return text_->source;
}

std::string_view Script::hash() const {
  return text_->hash;
}

Command detail::set_options(Command command, const SetOptions& options) {
  if (options.ttl != forever) {
    command.add("PX").add(options.ttl.count());
  }
  if (options.only_if != SetOptions::If::always) {
    command.add(options.only_if == SetOptions::If::absent ? "NX" : "XX");
  }
  return command;
}

Command detail::read_options(Command command, std::size_t count, Duration wait) {
  command.add("COUNT").add(count);
  if (wait > Duration::zero()) {
    command.add("BLOCK").add(wait == forever ? 0 : wait.count());
  }
  return command;
}

// Redis rounds down to milliseconds, and would take the 0 that is left of a short wait for ever.
double detail::to_seconds(Duration wait) {
  return wait == forever
             ? 0
             : (static_cast<double>(std::max<Duration::rep>(wait.count(), 1)) + 0.5) / 1000;
}

}  // namespace gyre::redis
