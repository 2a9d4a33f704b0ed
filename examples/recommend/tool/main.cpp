// recommend-tool: makes the model that the service maps, and measures it.

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <filesystem>

#include "engine/model.hpp"
#include "tool/als.hpp"
#include "tool/evaluation.hpp"
#include "tool/factors.hpp"
#include "tool/feature_writer.hpp"
#include "tool/generation.hpp"
#include "tool/graph.hpp"
#include "tool/model_writer.hpp"

namespace recommend {
namespace {

struct Options {
  std::string ratings;
  std::string catalogue;
  std::string item_factors;
  std::string item_ids;
  std::string user_factors;
  std::string user_ids;
  std::string features = "sqlite:state/features.db";
  std::string url = "http://127.0.0.1:8080";
  std::string folder;
  std::size_t items = 0;
  bool holds_out = false;
  AlsOptions als;
  ModelOptions model;
};

Dataset read_data(const Options& options) {
  Dataset data;
  if (!options.catalogue.empty()) {
    read_catalogue(options.catalogue, data);
  }
  if (!options.ratings.empty()) {
    read_ratings(options.ratings, data);
  }
  if (options.holds_out) {
    hold_out(data);
  }
  return data;
}

// The features come first, so that a service never has a model whose items it cannot describe.
void publish(const Dataset& data, const Options& options) {
  write_features(data, options.features);
  const std::string id = write_model(data, options.model);
  fmt::print("wrote {}, with the id {}: {} items, {} users, {} factors\n", options.model.path, id,
             data.items.size(), data.users.size(), data.item_factors.width);
}

void train_model(const Options& options) {
  Dataset data = read_data(options);
  train(data, options.als);
  publish(data, options);
}

Vectors import_factors(const std::string& path, const std::string& ids_path, Names& names) {
  const std::size_t known = names.size();
  Vectors vectors = read_factors(path, ids_path, names);
  if (known > 0 && names.size() > known) {
    fmt::print(stderr, "{}: {} of its ids are not in the catalogue or the ratings\n", path,
               names.size() - known);
  }
  return vectors;
}

void import_model(const Options& options) {
  Dataset data = read_data(options);
  data.item_factors = import_factors(options.item_factors, options.item_ids, data.items);
  if (!options.user_factors.empty()) {
    data.user_factors = import_factors(options.user_factors, options.user_ids, data.users);
    if (data.user_factors.width != data.item_factors.width) {
      throw std::runtime_error(fmt::format("{} has {} factors, but {} has {}", options.user_factors,
                                           data.user_factors.width, options.item_factors,
                                           data.item_factors.width));
    }
  }
  publish(data, options);
}

void evaluate_service(const Options& options) {
  const auto [users, precision, ndcg] = evaluate(read_data(options), options.url);
  fmt::print("{} users: precision@10 {:.4f}, NDCG@10 {:.4f}\n", users, precision, ndcg);
}

// On other users than those that its breadth was chosen by.
void measure_index(const Options& options) {
  const gyre::snapshot::File file(options.model.path);
  file.verify();
  const Model model(file);
  if (!model.has_graph()) {
    throw std::runtime_error(options.model.path + " has no index, so its searches are exact");
  }
  const Trial trial(model.factors,
                    model.users.size() > 0 ? model.user_factors : model.factors.vectors, 200, 1);
  const auto [recall, milliseconds, exact] = trial.run(model.graph);
  fmt::print("recall@100 {:.4f} in {:.3f} ms; exact search takes {:.3f} ms\n", recall, milliseconds,
             exact);
}

void generate_data(const Options& options) {
  std::filesystem::create_directories(options.folder);
  if (options.items > 0) {
    generate_factors(options.folder, options.items);
  } else {
    generate_ratings(options.folder);
  }
}

void add_commands(CLI::App& tool, Options& options) {
  const auto add = [&](const char* name, void (*command)(const Options&), const char* purpose) {
    return tool.add_subcommand(name, purpose)->callback([&options, command] { command(options); });
  };
  CLI::App* training = add("train", train_model, "Make a model from ratings, by ALS");
  CLI::App* importing = add("import", import_model, "Make a model from factors");
  for (CLI::App* command : {training, importing}) {
    command->add_option("--ratings", options.ratings, "user,item[,rating[,timestamp]]")
        ->required(command == training);
    command->add_option("--catalogue", options.catalogue, "item,title[,genres]");
    command->add_flag("--hold-out", options.holds_out, "Leave out each user's last fifth");
    command->add_option("--model", options.model.path, "The Snapshot to write");
    command->add_option("--features", options.features, "sqlite:FILE or redis://HOST");
    command->add_option("--index-above", options.model.index_above, "So many items get an index");
  }
  training->add_option("--factors", options.als.factors)->check(CLI::Range(1, 1024));
  training->add_option("--confidence", options.als.confidence)->check(CLI::Range(0.0, 1e4));
  training->add_option("--regularisation", options.als.regularisation)
      ->check(CLI::Range(1e-3, 1e6));
  training->add_option("--rounds", options.als.rounds)->check(CLI::Range(1, 1000));
  importing->add_option("--item-factors", options.item_factors, "CSV, JSON Lines or .npy")
      ->required();
  importing->add_option("--item-ids", options.item_ids, "One for each row, if it has none");
  importing->add_option("--user-factors", options.user_factors);
  importing->add_option("--user-ids", options.user_ids);

  CLI::App* evaluating = add("evaluate", evaluate_service, "Score a service on held-out ratings");
  evaluating->add_option("--ratings", options.ratings, "All of them")->required();
  evaluating->add_option("--url", options.url);
  add("recall", measure_index, "Compare a model's index with exact search")
      ->add_option("--model", options.model.path);
  CLI::App* generating = add("generate", generate_data, "Make up ratings and a catalogue");
  generating->add_option("--out", options.folder, "A folder")->required();
  generating->add_option("--items", options.items, "Make up factors for so many items instead");
}

}  // namespace
}  // namespace recommend

int main(int count, char** arguments) {
  try {
    CLI::App tool("Makes and measures models for the recommendation service", "recommend-tool");
    tool.option_defaults()->always_capture_default();
    recommend::Options options;
    recommend::add_commands(*tool.require_subcommand(1), options);
    CLI11_PARSE(tool, count, arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "recommend-tool: %s\n", error.what());
    return 1;
  }
}
