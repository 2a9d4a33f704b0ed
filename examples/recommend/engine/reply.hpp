// What a client is told.
#pragma once

#include <gyre/chain.hpp>

#include "engine/model.hpp"
#include "engine/slate.hpp"

namespace recommend {

struct Item {
  std::string id;
  std::optional<std::string> title;
  float score;
  std::string why;
};

struct Recommendations {
  std::vector<Item> items;
  std::string model;
  std::string ranker;
  std::string variant;
  bool degraded;
  std::vector<gyre::StageReport> stages;
};

std::vector<Item> describe(const Model& model, const Slate& slate, std::size_t count);

/// For the message of recommend.proto, on either of protobuf's runtimes.
template <class Message>
void fill_message(Recommendations reply, Message& message) {
  message.mutable_items()->Reserve(static_cast<int>(reply.items.size()));
  for (Item& item : reply.items) {
    auto& added = *message.add_items();
    added.set_id(std::move(item.id));
    if (item.title) {
      added.set_title(std::move(*item.title));
    }
    added.set_score(item.score);
    added.set_why(std::move(item.why));
  }
  message.set_model(std::move(reply.model));
  message.set_ranker(std::move(reply.ranker));
  message.set_variant(std::move(reply.variant));
  message.set_degraded(reply.degraded);
  message.mutable_stages()->Reserve(static_cast<int>(reply.stages.size()));
  for (gyre::StageReport& stage : reply.stages) {
    auto& added = *message.add_stages();
    added.set_name(std::move(stage.name));
    added.set_outcome(std::string(gyre::name_of(stage.outcome)));
    added.set_microseconds(stage.microseconds);
  }
}

}  // namespace recommend
