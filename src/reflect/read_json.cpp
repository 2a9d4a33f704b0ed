#include <fmt/core.h>
#include <simdjson.h>

#include <charconv>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include <gyre/reflect/binder.hpp>
#include <gyre/reflect/json.hpp>

#include "reflect/reader.hpp"
#include "reflect/state.hpp"

namespace gyre::reflect {
namespace {

namespace dom = simdjson::dom;

struct StateRules : BasicSource {
  static constexpr bool has_required_fields = false;

  static Problem assign(const Type& type, void* value, const Input& input) {
    if (!input.text.starts_with('\0')) {
      return assign_scalar(type, value, input);
    }
    std::string bytes((input.text.size() - 1) / 2, '\0');
    for (std::size_t index = 0; index < bytes.size(); ++index) {
      const char* digits = input.text.data() + 1 + (2 * index);
      std::from_chars(digits, digits + 2, reinterpret_cast<unsigned char&>(bytes[index]), 16);
    }
    if (is_string(type)) {
      return assign_scalar(type, value, {.form = Form::string, .text = bytes});
    }
    if (bytes.size() != type.size) {
      return "was saved from another type";
    }
    std::memcpy(value, bytes.data(), bytes.size());
    return {};
  }
};

template <class Rules = BasicSource>
class JsonSource : public Rules {
 public:
  explicit JsonSource(dom::element element) : element_(element) {}

  [[gnu::always_inline]] Input input() const {
    switch (element_.type()) {
      case dom::element_type::ARRAY:
        return {.form = Form::array};
      case dom::element_type::OBJECT:
        return {.form = Form::object};
      case dom::element_type::INT64:
        return {.form = Form::integer, .integer = element_.get_int64().value_unsafe()};
      case dom::element_type::UINT64:
        return {.form = Form::integer, .integer = element_.get_uint64().value_unsafe()};
      case dom::element_type::DOUBLE:
        return {.form = Form::floating, .floating = element_.get_double().value_unsafe()};
      case dom::element_type::STRING:
        return {.form = Form::string, .text = element_.get_string().value_unsafe()};
      case dom::element_type::BOOL:
        return {.form = Form::boolean, .integer = element_.get_bool().value_unsafe() ? 1 : 0};
      default:
        return {.form = Form::null};
    }
  }

  void each_element(const auto& visit) const {
    const dom::array array = element_.get_array().value_unsafe();
    for (const dom::element element : array) {
      visit(JsonSource(element));
    }
  }

  void each_member(const auto& visit) const {
    const dom::object object = element_.get_object().value_unsafe();
    for (const dom::key_value_pair member : object) {
      visit(member.key, JsonSource(member.value));
    }
  }

 private:
  dom::element element_;
};

thread_local std::unique_ptr<dom::parser> idle_parser;

/// Borrows the thread's parser. A user's `load` may read JSON in turn, and then makes another.
class Parser {
 public:
  Parser() : parser_(std::move(idle_parser)) {
    if (!parser_) {
      constexpr std::size_t first_capacity = 4096;
      parser_ = std::make_unique<dom::parser>();
      if (parser_->allocate(first_capacity, deepest_json + 1) != simdjson::SUCCESS) {
        throw std::bad_alloc();
      }
    }
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  ~Parser() {
    // A parser holds about fifteen bytes for each byte of the longest input that it has seen.
    constexpr std::size_t largest_kept = std::size_t{256} * 1024;
    if (parser_->capacity() <= largest_kept) {
      idle_parser = std::move(parser_);
    }
  }

  /// The result lasts as long as this Parser.
  dom::element parse(std::string_view json) {
    if (constexpr std::string_view mark = "\uFEFF"; json.starts_with(mark)) {
      json.remove_prefix(mark.size());
    }
    dom::element root;
    const simdjson::error_code error =
        json.empty() ? simdjson::EMPTY : parser_->parse(json.data(), json.size()).get(root);
    if (error != simdjson::SUCCESS) {
      fail(error);
    }
    return root;
  }

 private:
  [[noreturn]] static void fail(simdjson::error_code error) {
    switch (error) {
      case simdjson::MEMALLOC:
        throw std::bad_alloc();
      case simdjson::EMPTY:
        throw Error(Code::invalid_argument, "expected JSON, got nothing");
      case simdjson::DEPTH_ERROR:
        throw Error(Code::invalid_argument,
                    fmt::format("the JSON is nested more than {} deep", deepest_json));
      default:
        throw Error(Code::invalid_argument,
                    fmt::format("invalid JSON: {}", simdjson::error_message(error)));
    }
  }

  std::unique_ptr<dom::parser> parser_;
};

}  // namespace

void read_json(const Type& type, void* value, std::string_view json) {
  // The arguments of every Session call that has none.
  if (type.kind == Kind::tuple && type.field_count == 0 && json == "[]") {
    return;
  }
  read_value(type, value, JsonSource<>(Parser().parse(json)), Trail());
}

std::string read_state(const Type& type, void* value, std::string_view json) {
  Parser parser;
  const dom::element root = parser.parse(json);
  read_value(type, value, JsonSource<StateRules>(root), Trail());
  std::string unknown;
  if (type.kind == Kind::record) {
    const dom::object object = root.get_object().value_unsafe();
    for (const dom::key_value_pair member : object) {
      if (find_field(type, member.key) == type.field_count) {
        unknown += fmt::format(R"({}"{}":{})", unknown.empty() ? "" : ",", member.key,
                               simdjson::minify(member.value));
      }
    }
  }
  return unknown;
}

void each_member(std::string_view json, Callback<std::string_view, std::string> visit) {
  Parser parser;
  dom::object object;
  if (parser.parse(json).get(object) != simdjson::SUCCESS) {
    throw Error(Code::invalid_argument, "expected a JSON object");
  }
  for (const dom::key_value_pair member : object) {
    visit(member.key, simdjson::minify(member.value));
  }
}

std::optional<std::string> find_member(std::string_view json, std::string_view name) {
  try {
    Parser parser;
    dom::element member;
    if (parser.parse(json)[name].get(member) == simdjson::SUCCESS) {
      if (member.is_string()) {
        return std::string(member.get_string().value_unsafe());
      }
      if (member.is_int64() || member.is_uint64()) {
        return simdjson::minify(member);
      }
    }
  } catch (const Error&) {
    // Ignored: what is not JSON has no members.
  }
  return std::nullopt;
}

void Binder::read_json(std::string_view json) {
  given_ |= read_members(*record_, object_, JsonSource<>(Parser().parse(json)), Trail(), sealed_);
}

}  // namespace gyre::reflect
