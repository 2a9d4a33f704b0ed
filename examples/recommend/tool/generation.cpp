#include "tool/generation.hpp"

#include <fmt/os.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

#include "tool/npy.hpp"

namespace recommend {

void generate_ratings(const std::string& folder) {
  constexpr std::array genres{"Adventure", "Comedy",  "Crime",   "Drama",  "Fantasy",
                              "History",   "Mystery", "Romance", "Sci-Fi", "Western"};
  constexpr std::array adjectives{"Amber",  "Broken", "Distant", "Electric", "Frozen",
                                  "Golden", "Hidden", "Last",    "Silent",   "Wandering"};
  constexpr std::array nouns{"Bridge", "Carnival", "Garden",  "Harbour", "Kingdom",
                             "Letter", "Mirror",   "Orchard", "Signal",  "Voyage"};
  constexpr std::array places{"of Autumn", "at Dawn",  "of Glass",     "in the Hills",
                              "of Iron",   "by Night", "of the North", "in the Rain",
                              "at Sea",    "of Stars"};
  constexpr int items = 1000;
  constexpr int users = 600;
  std::mt19937 random(1);
  auto catalogue = fmt::output_file(folder + "/catalogue.csv");
  catalogue.print("item,title,genres\n");
  for (int item = 0; item < items; ++item) {
    const int name = item * 379 % items;
    const int second = (item / 10 + item + 1 + item / 100) % 10;
    catalogue.print("{},The {} {} {},{}{}\n", item + 1, adjectives[name % 10],
                    nouns[name / 10 % 10], places[name / 100], genres[item % 10],
                    second != item % 10 && item % 3 == 0 ? fmt::format("|{}", genres[second]) : "");
  }
  auto ratings = fmt::output_file(folder + "/ratings.csv");
  ratings.print("user,item,rating,timestamp\n");
  std::exponential_distribution<double> obscurity(1.0 / 25);
  for (int user = 1; user <= users; ++user) {
    const std::array favourites{random() % 10, random() % 10};
    for (int count = 0; count < 60; ++count) {
      const auto genre = random() % 8 == 0 ? random() % 10 : favourites[random() % 2];
      const auto item = (static_cast<std::size_t>(obscurity(random)) % 100 * 10) + genre;
      ratings.print("{},{},{},{}\n", user, item + 1, 2 + (item % 3) + (random() % 2),
                    1'700'000'000 + (count * 86'400));
    }
  }
}

void generate_factors(const std::string& folder, std::size_t items) {
  constexpr std::size_t width = 64;
  constexpr std::size_t clusters = 1000;
  constexpr std::size_t users = 10'000;
  std::mt19937_64 random(1);
  std::normal_distribution<float> noise(0, 0.125F);
  std::vector<float> centres(clusters * width);
  std::ranges::generate(centres, [&] { return noise(random); });
  const auto scatter = [&](std::size_t count, int centres_each, float spread) {
    std::vector<float> values(count * width);
    for (std::size_t start = 0; start < values.size(); start += width) {
      std::generate_n(&values[start], width, [&] { return spread * noise(random); });
      for (int taken = 0; taken < centres_each; ++taken) {
        const float* centre = &centres[random() % clusters * width];
        std::transform(centre, centre + width, &values[start], &values[start], std::plus());
      }
    }
    return values;
  };
  write_npy(folder + "/items.npy", scatter(items, 1, 1), width);
  write_npy(folder + "/users.npy", scatter(users, 2, 0.5F), width);
}

}  // namespace recommend
