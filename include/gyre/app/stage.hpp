// A stage of a Chain with its types erased, and the templates that make one from a user's callable.
#pragma once

#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <gyre/app/handle.hpp>
#include <gyre/app/signature.hpp>
#include <gyre/core/erased.hpp>
#include <gyre/core/step.hpp>

namespace gyre::detail {

/// Modules know each other's types by their names and sizes.
struct StageValue {
  /// Empty for none.
  std::string_view name;
  std::size_t size = 0;

  bool operator==(const StageValue&) const = default;
};

template <class T>
constexpr StageValue stage_value() {
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return {reflect::type_name<T>(), sizeof(T)};
  }
}

struct StageType {
  StageValue query;
  StageValue input;
  /// None if it changes its input in place.
  StageValue output;
  /// What stages side by side give together, and how that is made.
  StageValue outputs;
  Erased (*gather)(std::span<Erased> each) = nullptr;
  bool is_required = false;

  /// One of these two is set.
  Erased (*run)(void* stage, const void* query, void* input) = nullptr;
  Step<Erased> (*start)(void* stage, const void* query, void* input) = nullptr;
};

void add_stage(Version& version, std::string_view name, const StageType& type, Erased stage);
void read_stage_settings(Version& version, std::string_view name, const reflect::Type& type,
                         void* stage);

template <class Stage, class Query, class... Input>
decltype(auto) call_stage(void* stage, const void* query, [[maybe_unused]] void* input) {
  return (*static_cast<Stage*>(stage))(*static_cast<const Query*>(query),
                                       *static_cast<std::remove_reference_t<Input>*>(input)...);
}

template <class Stage, class Output, class Query, class... Input>
Erased run_stage(void* stage, const void* query, void* input) {
  if constexpr (std::is_void_v<Output>) {
    call_stage<Stage, Query, Input...>(stage, query, input);
    return {};
  } else {
    return Erased(new Output(call_stage<Stage, Query, Input...>(stage, query, input)));
  }
}

template <class Stage, class Output, class Query, class... Input>
Step<Erased> start_stage(void* stage, const void* query, void* input) {
  if constexpr (std::is_void_v<Output>) {
    co_await call_stage<Stage, Query, Input...>(stage, query, input);
    co_return Erased();
  } else {
    Output output = co_await call_stage<Stage, Query, Input...>(stage, query, input);
    co_return Erased(new Output(std::move(output)));
  }
}

template <class Output>
Erased gather_outputs(std::span<Erased> each) {
  std::vector<Output> all;
  all.reserve(each.size());
  for (const Erased& one : each) {
    if (one) {
      all.push_back(std::move(*static_cast<Output*>(one.get())));
    }
  }
  return Erased(new std::vector<Output>(std::move(all)));
}

template <class Stage, bool IsConst, class Result, class GivenQuery, class... Input>
StageType describe_stage(Signature<IsConst, Result, GivenQuery, Input...> /*signature*/) {
  using Query = std::remove_cvref_t<GivenQuery>;
  using Output = gyre::Awaited<Result>;
  constexpr bool is_in_place = (std::is_same_v<Input, std::remove_cvref_t<Input>&> || ...);
  static_assert(std::is_same_v<GivenQuery, const Query&> && sizeof...(Input) <= 1 &&
                    (std::is_lvalue_reference_v<Input> && ...) &&
                    is_in_place == std::is_void_v<Output>,
                "Write a stage as Output(const Query&), Output(const Query&, const Input&) or "
                "void(const Query&, Input&), or to return a Step of that.");
  StageType type{.query = stage_value<Query>(), .output = stage_value<Output>()};
  ((type.input = stage_value<std::remove_cvref_t<Input>>()), ...);
  if constexpr (!std::is_void_v<Output>) {
    type.outputs = stage_value<std::vector<Output>>();
    type.gather = gather_outputs<Output>;
  }
  if constexpr (requires { Stage::is_required; }) {
    type.is_required = Stage::is_required;
  }
  if constexpr (is_step<Result>) {
    type.start = start_stage<Stage, Output, Query, Input...>;
  } else {
    type.run = run_stage<Stage, Output, Query, Input...>;
  }
  return type;
}

}  // namespace gyre::detail
