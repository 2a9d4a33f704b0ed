// A statement's text and its arguments, and the compiled core that runs it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <type_traits>

#include <gyre/core/shared.hpp>
#include <gyre/core/step.hpp>
#include <gyre/reflect/type.hpp>

namespace gyre::sql {

/// A string literal, with a `?` for each argument. Text that is made at run time does not compile.
class Text {
 public:
  consteval Text(const char* literal) : text_(literal) {}

  /// For text that is put together at run time, with nothing in it from a client.
  static Text trusted(std::string_view text) { return Text(text); }

  std::string_view view() const { return text_; }

 private:
  explicit Text(std::string_view text) : text_(text) {}

  std::string_view text_;
};

template <class Container>
struct Each {
  const Container& values;
};

/// An argument for `IN (?)`, whose elements are bound one by one.
template <class Container>
Each<Container> each(const Container& values) {
  return {values};
}

struct Changes {
  /// How many the statement inserted, matched or deleted.
  std::uint64_t rows = 0;
  /// The id that an insert made. PostgreSQL has none: use RETURNING.
  std::optional<std::int64_t> last_id = {};
};

class Engine;
class Line;
struct Request;

namespace detail {

/// A view of an argument: a value, text, or with neither, NULL.
struct Argument {
  template <class T>
  Argument(const T& given) {
    if constexpr (std::is_same_v<T, std::nullopt_t> || std::is_null_pointer_v<T>) {
      return;
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      text = given;
    } else {
      type = &reflect::type_of<T>();
      value = &given;
    }
  }
  template <class Container>
  Argument(const Each<Container>& given)
      : type(&reflect::type_of<Container>()), value(&given.values), is_list(true) {
    static_assert(reflect::detail::List<Container> || reflect::detail::Set<Container> ||
                      reflect::detail::Array<Container>,
                  "Give sql::each a vector, a set or an array.");
  }

  const reflect::Type* type = nullptr;
  const void* value = nullptr;
  std::optional<std::string_view> text;
  bool is_list = false;
};

/// Where statements go: to any of the pool's connections, or into a transaction.
struct Target {
  Engine* engine = nullptr;
  gyre::detail::Shared<Line> line = {};
  unsigned depth = 0;
};

/// One run of a statement, which starts when it is first awaited. Destroying it abandons the run.
class Query {
 public:
  enum class Mode { whole, streamed, script };

  Query(const Target& target, Text text, std::initializer_list<Argument> arguments,
        Mode mode = Mode::whole);
  Query(Query&& other) noexcept = default;
  ~Query();

  /// Adds up to `most` rows to a vector or an optional.
  Step<> collect(const reflect::Type& container, void* rows, std::size_t most);
  static Step<Changes> execute(Query query);
  [[noreturn]] static void fail_for_no_row();

 private:
  friend class Transaction;

  Step<> wait_for_news();
  void submit();

  Target target_;
  gyre::detail::Shared<Request> request_;
};

}  // namespace detail
}  // namespace gyre::sql
