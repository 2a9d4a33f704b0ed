#include "service/features.hpp"

#include "engine/defaults.hpp"

namespace recommend {

gyre::Step<std::optional<Features>> ReadFeatures::operator()(Request request) const {
  if (choice->store == Store::redis) {
    co_return co_await redis.get<Features>(redis_key(request.item));
  }
  co_return co_await sql.first<Features>("SELECT title, quality, available FROM items WHERE id = ?",
                                         request.item);
}

gyre::Step<> FetchFeatures::operator()(const Query& /*query*/, Slate& slate) const {
  using Cached = gyre::Cached<std::optional<Features>>;
  const auto held = std::make_shared<std::vector<Cached>>();
  held->reserve(slate.candidates.size() + slate.taste->anchors.size());
  slate.store = held;
  const auto hold = [&](Cached cached) {
    const std::optional<Features>& features = *held->emplace_back(std::move(cached));
    return features ? &*features : nullptr;
  };
  // Every load begins before any is awaited, so they leave together.
  std::vector<std::pair<Row, const Features**>> missing;
  slate.want_features([&](Row item, const Features*& features) {
    if (std::optional<Cached> cached = cache.try_share(model->items[item])) {
      features = hold(std::move(*cached));
    } else {
      missing.emplace_back(item, &features);
    }
  });
  // One item's failure leaves the others their features.
  std::exception_ptr failure;
  for (const auto& [item, features] : missing) {
    try {
      *features = hold(co_await cache.share(model->items[item]));
    } catch (const gyre::Error&) {
      if (gyre::Context::current().is_cancelled()) {
        throw;
      }
      failure = std::current_exception();
    }
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace recommend
