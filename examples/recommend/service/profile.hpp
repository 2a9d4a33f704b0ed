// What a user has done lately, which the model has yet to learn.
#pragma once

#include "engine/slate.hpp"

namespace recommend {

struct Profile {
  static constexpr std::size_t most_actions = 50;

  /// The oldest first.
  std::vector<Action> actions;

  void record(Action action) {
    std::erase_if(actions, [&](const Action& old) { return old.item == action.item; });
    if (actions.size() == most_actions) {
      actions.erase(actions.begin());
    }
    actions.push_back(std::move(action));
  }

  std::vector<Action> recent() const { return actions; }
};

}  // namespace recommend
