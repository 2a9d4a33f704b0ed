#include "reflect/plain.hpp"

#include <fmt/core.h>

#include <cmath>

#include <gyre/core/error.hpp>
#include <gyre/reflect/json.hpp>

#include "reflect/timestamp.hpp"

namespace gyre::reflect {
namespace {

// SQL leaves out the zone, the minutes of its offset, or the time of day. Its sessions are in UTC.
std::string complete_timestamp(std::string_view text) {
  constexpr std::size_t date_size = 10;
  constexpr std::size_t seconds_end = 19;
  std::string whole(text);
  if (whole.size() == date_size) {
    whole += " 00:00:00";
  }
  const std::size_t zone = whole.find_first_of("+-Zz", seconds_end);
  whole += zone == std::string::npos ? "Z" : whole.size() - zone == 3 ? ":00" : "";
  return whole;
}

Problem read_string(const Type& type, void* value, const Input& input) {
  if (input.form == Form::integer) {
    store_string(type, value, fmt::format("{}", static_cast<std::int64_t>(input.integer)));
  } else if (input.form == Form::floating) {
    store_string(type, value, fmt::format("{}", input.floating));
  } else {
    store_string(type, value, input.text);
  }
  return {};
}

Problem read_present(const Type& type, void* value, const Input& input) {
  if (is_string(type)) {
    return read_string(type, value, input);
  }
  if (type.kind == Kind::boolean && input.form == Form::integer) {
    *static_cast<bool*>(value) = input.integer != 0;
    return {};
  }
  if (type.kind == Kind::floating && (input.text == "inf" || input.text == "-inf")) {
    store_floating(type, value, input.text == "inf" ? HUGE_VAL : -HUGE_VAL);
    return {};
  }
  if (type.kind == Kind::time_point && input.is_untyped) {
    return assign_scalar(type, value, plain_text(complete_timestamp(input.text)));
  }
  if (type.is_scalar()) {
    return assign_scalar(type, value, input);
  }
  if (!input.is_untyped) {
    return mismatch("JSON", input);
  }
  read_json(type, value, input.text);
  return {};
}

}  // namespace

bool unwrap(const Type& type, const void* value, Callback<const Type&, const void*> visit) {
  if (type.kind == Kind::optional) {
    const void* held = type.extent(value).data;
    return held != nullptr && unwrap(*type.element, held, visit);
  }
  bool is_present = true;
  if (type.kind == Kind::converted) {
    type.save(value, [&](const void* /*key*/, const void* saved) {
      is_present = unwrap(*type.element, saved, visit);
    });
  } else {
    visit(type, value);
  }
  return is_present;
}

void write_plain(const Type& type, const void* value, Buffer& out) {
  if (is_string(type)) {
    out.append(load_string(type, value));
  } else if (type.kind == Kind::boolean) {
    out.push_back(*static_cast<const bool*>(value) ? '1' : '0');
  } else if (type.kind == Kind::floating && std::isinf(load_floating(type, value))) {
    out.append(load_floating(type, value) > 0 ? "inf" : "-inf");
  } else if (type.kind == Kind::enumeration || type.kind == Kind::duration ||
             type.kind == Kind::time_point) {
    Buffer quoted;
    write_json(type, value, quoted);
    out.append(quoted.view().substr(1, quoted.size() - 2));
  } else {
    write_json(type, value, out);
  }
}

Problem read_plain(const Type& type, void* value, const Input& input) {
  Problem problem;
  const auto read_inner = [&](void* inner) { problem = read_plain(*type.element, inner, input); };
  try {
    if (type.kind == Kind::optional && input.form == Form::null) {
      type.clear(value);
    } else if (type.kind == Kind::optional) {
      type.add(value, read_inner);
    } else if (type.kind == Kind::converted) {
      type.load(value, read_inner);
    } else if (input.form == Form::null) {
      problem = "is null; read it into a std::optional";
    } else {
      problem = read_present(type, value, input);
    }
  } catch (const Error& error) {
    return problem.value_or(error.message());
  }
  return problem;
}

}  // namespace gyre::reflect
