// A view of a Snapshot, and what writes its file.
#pragma once

#include <algorithm>

#include <gyre/snapshot.hpp>

struct Prices {
  explicit Prices(const gyre::snapshot::File& file)
      : items(file.ids("items")), cents(file.table<int>("cents")) {}

  void validate() const {
    if (std::ranges::any_of(cents.values(), [](int each) { return each <= 0; })) {
      throw std::runtime_error("something is being given away");
    }
  }

  gyre::snapshot::Ids items;
  gyre::snapshot::Table<int> cents;
};

inline std::string write_prices(const std::string& path, int tea) {
  gyre::snapshot::Writer writer(path);
  writer.ids("items", std::vector<std::string>{"tea", "milk"});
  writer.table("cents", std::vector{tea, 90});
  return writer.finish();
}
