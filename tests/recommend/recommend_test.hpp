// The fixture for examples/recommend: its tool, and its service with its own settings.
#pragma once

#include <gyre/reflect/json.hpp>

#include "engine/reply.hpp"
#include "support/node_test.hpp"

namespace gyre::testing {

class RecommendTest : public NodeTest {
 protected:
  using Words = std::vector<std::string>;

  RecommendTest() {
    std::filesystem::create_directories(folder.path("state"));
    folder.write("gyre.toml", "listen = '0'\nworkers = 2\nio = '" + io_name() + "'\n" +
                                  read_file(built("examples/recommend/gyre.toml")));
    for (const std::string name : {"recommend.so", "ranking.so"}) {
      std::filesystem::create_symlink(built("examples/recommend/" + name), folder.path(name));
    }
  }

  /// In the test's folder.
  Finished tool(Words words) const {
    words.insert(words.begin(), built("examples/recommend/recommend-tool"));
    Process process(words, [&] { std::filesystem::current_path(folder.path()); });
    const int status = process.wait();
    return {status, process.output()};
  }

  std::string output_of_tool(const Words& words) const {
    const Finished finished = tool(words);
    EXPECT_EQ(finished.status, 0) << finished.output;
    return finished.output;
  }

  /// Gives the model's id.
  std::string make_model(const Words& words) const {
    const std::string output = output_of_tool(words);
    return output.substr(output.find("the id ") + 7, 16);
  }

  std::string train(Words more = {}) const {
    output_of_tool({"generate", "--out", "."});
    more.insert(more.begin(),
                {"train", "--ratings", "ratings.csv", "--catalogue", "catalogue.csv"});
    return make_model(more);
  }

  /// With budgets that no busy machine will break.
  static Settings patient(Settings settings) {
    for (const std::string key :
         {"recommend.budget", "recommend.budgets.recent", "recommend.budgets.factors",
          "recommend.budgets.features", "similar.budget", "similar.budgets.features"}) {
      settings.insert(settings.begin(), "chain." + key + "=15s");
    }
    return settings;
  }
  void start_patiently(const Settings& settings = {}) { start(patient(settings)); }

  static recommend::Recommendations list_in(const Reply& reply) {
    EXPECT_EQ(reply.status, 200) << reply.body;
    return from_json<recommend::Recommendations>(reply.body);
  }
  recommend::Recommendations list(const std::string& target) const { return list_in(get(target)); }

  static Words ids_in(const recommend::Recommendations& reply) {
    Words ids;
    for (const recommend::Item& item : reply.items) {
      ids.push_back(item.id);
    }
    return ids;
  }
};

}  // namespace gyre::testing
