#include "service/stages.hpp"

#include <gyre/chain.hpp>
#include <gyre/core/offload.hpp>

#include "engine/defaults.hpp"
#include "engine/recall.hpp"
#include "service/features.hpp"
#include "service/profile.hpp"

namespace recommend {
namespace {

template <SharedTaste (*Find)(const Model&, const std::string&)>
struct FindTaste {
  gyre::Snapshot<Model> model;

  SharedTaste operator()(const Query& query) const { return Find(*model, query.subject); }
};

struct Recent {
  gyre::Snapshot<Model> model;
  gyre::Sessions<Profile> profiles;

  gyre::Step<> operator()(const Query& query, SharedTaste& taste) const {
    if (const auto actions = co_await profiles[query.subject].call_if_exists<&Profile::recent>()) {
      apply_actions(*model, *actions, *taste);
    }
  }
};

struct ByFactors {
  gyre::Snapshot<Model> model;
  std::size_t candidates = from_factors;

  gyre::Step<Slate> operator()(const Query& query, const SharedTaste& taste) const {
    const auto search = [model = model, taste, count = scaled(candidates, query.count)] {
      return recall_by_factors(*model, taste, count);
    };
    // Scanning a million numbers takes about a tenth of a millisecond.
    const bool is_heavy = model->factors.vectors.values().size() > 1'000'000;
    if (is_heavy) {
      co_return co_await gyre::offload(search);
    }
    co_return search();
  }
};

template <Slate (*Find)(const Model&, const SharedTaste&, std::size_t), std::size_t Usual>
struct Recall {
  gyre::Snapshot<Model> model;
  std::size_t candidates = Usual;

  Slate operator()(const Query& query, const SharedTaste& taste) const {
    return Find(*model, taste, scaled(candidates, query.count));
  }
};

struct Unseen {
  /// Better the fallback than something that the user has had.
  static constexpr bool is_required = true;

  void operator()(const Query& /*query*/, Slate& slate) const { drop_seen(slate); }
};

}  // namespace

void add_stages(gyre::App& app) {
  app.stage<FindTaste<taste_of_user>>("taste");
  app.stage<FindTaste<taste_of_item>>("seed");
  app.stage<Recent>("recent");
  app.stage<ByFactors>("factors");
  app.stage<Recall<recall_neighbours, from_neighbours>>("neighbours");
  app.stage<Recall<recall_by_genre, from_genres>>("genres");
  app.stage<Recall<recall_popular, from_popular>>("popular");
  app.stage("merge",
            [](const Query& /*query*/, const std::vector<Slate>& all) { return merge(all); });
  app.stage<Unseen>("unseen");
  app.stage<FetchFeatures>("features");
}

}  // namespace recommend
