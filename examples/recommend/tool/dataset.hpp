// What a model is made from.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/slate.hpp"

namespace recommend {

/// Numbers ids in the order in which they are met.
class Names {
 public:
  Row add(const std::string& id) {
    const auto [entry, is_new] = rows_.try_emplace(id, static_cast<Row>(ids.size()));
    if (is_new) {
      ids.push_back(id);
    }
    return entry->second;
  }

  std::size_t size() const { return ids.size(); }

  std::vector<std::string> ids;

 private:
  std::unordered_map<std::string, Row> rows_;
};

/// Whole numbers come in their own order.
inline bool comes_before(std::string_view left, std::string_view right) {
  return std::pair(left.size(), left) < std::pair(right.size(), right);
}

struct Rating {
  Row item;
  std::optional<float> stars;
  double time;
};

struct Listing {
  std::optional<std::string> title;
  std::vector<Row> genres;
};

/// A row after another. Rows beyond its end are zeros.
struct Vectors {
  std::size_t width = 0;
  std::vector<float> values;
};

struct Dataset {
  Names items;
  Names users;
  Names genres;
  /// By item, and by user. Each may be shorter than its names.
  std::vector<Listing> listings;
  /// The oldest first.
  std::vector<std::vector<Rating>> histories;
  Vectors item_factors;
  Vectors user_factors;
};

void read_catalogue(const std::string& path, Dataset& data);
/// Of a user's ratings of one item, the latest stands.
void read_ratings(const std::string& path, Dataset& data);
/// Takes the last fifth, rounded down, off each history, and gives those parts.
std::vector<std::vector<Rating>> hold_out(Dataset& data);

}  // namespace recommend
