#include <fmt/core.h>
#include <simdjson.h>

#include <memory>
#include <new>
#include <utility>

#include <gyre/reflect/binder.hpp>
#include <gyre/reflect/json.hpp>

#include "reflect/reader.hpp"

namespace gyre::reflect {
namespace {

namespace dom = simdjson::dom;

class JsonSource : public BasicSource {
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
  JsonSource parse(std::string_view json) {
    if (constexpr std::string_view mark = "\uFEFF"; json.starts_with(mark)) {
      json.remove_prefix(mark.size());
    }
    dom::element root;
    const simdjson::error_code error =
        json.empty() ? simdjson::EMPTY : parser_->parse(json.data(), json.size()).get(root);
    if (error != simdjson::SUCCESS) {
      fail(error);
    }
    return JsonSource(root);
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
  read_value(type, value, Parser().parse(json), Trail());
}

void Binder::read_json(std::string_view json) {
  given_ |= read_members(*record_, object_, Parser().parse(json), Trail(), sealed_);
}

}  // namespace gyre::reflect
