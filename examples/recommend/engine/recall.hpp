// From a user to candidates. Each source passes over what has been seen, so as to fill its count.
#pragma once

#include "engine/model.hpp"
#include "engine/slate.hpp"

namespace recommend {

SharedTaste taste_of_user(const Model& model, const std::string& user);
/// Throws `not_found`.
SharedTaste taste_of_item(const Model& model, const std::string& item);
/// The oldest action comes first.
void apply_actions(const Model& model, std::span<const Action> actions, Taste& taste);

Slate recall_by_factors(const Model& model, const SharedTaste& taste, std::size_t count);
Slate recall_neighbours(const Model& model, const SharedTaste& taste, std::size_t count);
Slate recall_by_genre(const Model& model, const SharedTaste& taste, std::size_t count);
Slate recall_popular(const Model& model, const SharedTaste& taste, std::size_t count);

/// Each item once, with its most particular reason. Until they are ranked, they take turns.
Slate merge(const std::vector<Slate>& slates);
void drop_seen(Slate& slate);

}  // namespace recommend
