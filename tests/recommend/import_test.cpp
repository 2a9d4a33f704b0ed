// recommend-tool, on files as Spark, NumPy and spreadsheets write them.

#include <fmt/core.h>

#include <random>

#include "recommend/recommend_test.hpp"

namespace gyre::testing {
namespace {

template <class T>
std::string npy(std::string_view type, std::string_view shape, const std::vector<T>& values,
                bool by_columns = false) {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}", type,
                                   by_columns ? "True" : "False", shape);
  header.resize(117, ' ');
  return std::string("\x93NUMPY\1\0v\0", 10) + header + "\n" +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

class Import : public RecommendTest {
 protected:
  Finished import(const std::string& factors, Words more = {}) const {
    folder.write("factors", factors);
    more.insert(more.begin(), {"import", "--item-factors", "factors"});
    return tool(more);
  }

  std::string model_from(const std::string& factors, const Words& more = {}) const {
    const Finished finished = import(factors, more);
    EXPECT_EQ(finished.status, 0) << factors << finished.output;
    return snapshot::File(folder.path("model.snapshot")).id();
  }

  const std::string plain = "id,f0,f1,f2\n10,0.5,-1.5,2\n20,0.25,-1,2\n30,-3,0.125,0\n";
};

TEST_F(Import, MakesOneModelFromEachWayOfWritingFactors) {
  const std::string expected = model_from(plain);
  for (const std::string text : {
           "10,0.5,-1.5,2\n20,0.25,-1,2\n30,-3,0.125,0",
           "\xef\xbb\xbf\x46\x61\x63tors of May\r\n\r\nID;F0;F1;F2\r\n10;0,5;-1,5;2\r\n\r\n"
           "20;0,25;-1;2\r\n30;-3;0,125;0\r\n",
           "id,features\n10,\"[0.5,-1.5,2.0]\"\n20,\"[0.25,-1.0,2.0]\"\n30,\"[-3.0,0.125,0.0]\"\n",
           ",id,f2,f0,f1,note,\n0,10,2,0.5,-1.5,a,\n1,20,2,0.25,-1,b,\n2,30,0,-3,0.125,c,\n",
           "index,id,f0,f1,f2\r0,10,0.5,-1.5,2\r1,20,0.25,-1,2\r2,30,-3,0.125,0\r",
           "id;features\n10;[0,5, -1,5, 2]\n20;[0,25, -1, 2]\n30;[-3, 0,125, 0]\n",
           ",0,1,2\n10,0.5,-1.5,2\n20,0.25,-1,2\n30,-3,0.125,0\n",
           "1.0e+01 5.0e-01 -1.5e+00 2.0e+00\n2.0e+01 2.5e-01 -1.0e+00 2.0e+00\n"
           "3.0e+01 -3.0e+00 1.25e-01 0.0e+00\n",
           "{\"id\":10,\"features\":[0.5,-1.5,2.0]}\n{\"id\":20,\"features\":[0.25,-1.0,2.0]}\n"
           "{\"features\":[-3.0,0.125,0.0],\"id\":\"30\"}\n",
       }) {
    EXPECT_EQ(model_from(text), expected) << text;
  }
  folder.write("ids.txt", "10\n20\n30\n");
  folder.write("ids.npy", npy<std::int64_t>("<i8", "3,", {10, 20, 30}));
  EXPECT_EQ(model_from(npy<float>("<f4", "3, 3", {0.5, -1.5, 2, 0.25, -1, 2, -3, 0.125, 0}),
                       {"--item-ids", "ids.txt"}),
            expected);
  EXPECT_EQ(model_from(npy<double>("<f8", "3, 3", {0.5, 0.25, -3, -1.5, -1, 0.125, 2, 2, 0}, true),
                       {"--item-ids", "ids.npy"}),
            expected);

  folder.write("spark/part-00000.csv", "id,f0,f1,f2\n10,0.5,-1.5,2\n");
  folder.write("spark/part-00001.csv", "id,f0,f1,f2\n20,0.25,-1,2\n30,-3,0.125,0\n");
  folder.write("spark/_SUCCESS", "");
  EXPECT_EQ(make_model({"import", "--item-factors", "spark"}), expected);
}

TEST_F(Import, ServesWhatWasImported) {
  folder.write("users", R"({"id": "ann", "features": [-1, 0, 0]})");
  folder.write("items", "movieId,title,genres\n10,Ten,A\n20,\"Twenty, The\",A|B\n30,Thirty,B\n");
  model_from(plain, {"--user-factors", "users", "--catalogue", "items"});
  model_from(plain, {"--user-factors", "users"});
  start_patiently();
  EXPECT_EQ(list("/recommend/ann").items.at(0).title, "Thirty");
  EXPECT_EQ(list("/similar/10").items.at(0).title, "Twenty, The");
}

TEST_F(Import, NamesTheLineAndTheCauseAndKeepsTheOldModel) {
  const std::string old = model_from(plain);
  folder.write("items", "item,title\n10,Ten\n");
  const std::pair<std::string, std::string> mistakes[] = {
      {plain + "40,1,oops,3\n", "factors:5: \"oops\" is not a plain, finite number"},
      {plain + "40,1,nan,3\n", "factors:5:"},
      {plain + "40,1,2\n", "factors:5: the column \"f2\""},
      {"1,0,0\n2,0.5,0.1\n", "factors:1: expected a header"},
      {"id,item,f0\n1,2,0.5\n", "could be the id; rename one"},
      {"id,features\n1,\"[1,2]\n2,\"[3,4]\"\n", "factors:2: a quotation mark is never closed"},
      {plain + "10,1,2,3\n", "repeats the id \"10\""},
      {"{\"id\":1,\"features\":[1,2]}\n{\"id\":2,\"features\":[1,", "factors:2: expected a JSON"},
      {npy<float>("<f4", "2, 2", {1, 2, 3}), "cut short"},
      {npy<float>("<f4", "1, 2", {1, 2}), "give --item-ids"},
      {"", "factors"},
  };
  for (const auto& [text, cause] : mistakes) {
    const Finished finished = import(text, {"--catalogue", "items"});
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.output, HasSubstr(cause));
  }
  EXPECT_EQ(snapshot::File(folder.path("model.snapshot")).id(), old);
}

TEST_F(Import, EitherReadsOrRefusesAFileWithRandomDamage) {
  const Words samples{plain, "{\"id\":10,\"features\":[0.5,-1.5]}\n",
                      npy<float>("<f4", "2, 2", {1, 2, 3, 4})};
  std::mt19937 random(8);
  for (int round = 0; round < 60; ++round) {
    std::string text = samples[round % samples.size()];
    const std::string_view bytes = "\",;\n[]{}()9-e \xff";
    text[random() % std::min<std::size_t>(text.size(), 70)] = bytes[random() % bytes.size()];
    const Finished finished = import(text);
    EXPECT_THAT(finished.output, HasSubstr(finished.status == 0 ? "wrote " : "recommend-tool: "));
    EXPECT_LE(finished.status, 1) << text;
  }
}

TEST_F(Import, BuildsAnIndexThatFindsNearlyWhatExactSearchDoes) {
  output_of_tool({"generate", "--out", ".", "--items", "3000"});
  make_model({"import", "--item-factors", "items.npy", "--user-factors", "users.npy",
              "--index-above", "1000"});
  const std::string output = output_of_tool({"recall"});
  EXPECT_GE(std::stod(output.substr(output.find("recall@100 ") + 11)), 0.95);
  start_patiently();
  EXPECT_THAT(list("/recommend/5").items,
              ::testing::Contains(::testing::Field(&recommend::Item::why, "fits your taste")));
}

}  // namespace
}  // namespace gyre::testing
