#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include <gyre/core/time.hpp>
#include <gyre/reflect/document.hpp>
#include <gyre/reflect/type.hpp>

#include "reflect/samples.hpp"

namespace gyre::reflect {
namespace {

using namespace samples;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
struct Overrides : std::vector<Override> {
  Overrides(std::initializer_list<std::string> assignments) {
    for (const std::string& assignment : assignments) {
      push_back({assignment});
    }
  }
};

struct Service {
  struct Log {
    Colour colour = Colour::red;
    std::optional<std::string> file;
  };

  int workers = 1;
  bool verbose = false;
  double ratio = 0;
  Duration timeout{1000};
  std::optional<Endpoint> listen;
  std::optional<Secret> password;
  std::optional<std::chrono::sys_seconds> since;
  Path state_dir{"state"};
  std::vector<Path> modules;
  std::map<std::string, int> weights;
  Log log;
};

struct Named {
  std::string name;
};

template <class T = Service>
T read(Document& document, std::string_view table = "") {
  T value{};
  document.read(table, type_of<T>(), &value);
  return value;
}

Service service_of(std::string_view text, const Overrides& overrides = {}) {
  Document document = Document::parse(text, "/srv/gyre.toml", overrides);
  return read(document);
}

std::string refusal_of(std::string_view text, const Overrides& overrides = {}) {
  const Error error = error_of([&] {
    Document document = Document::parse(text, "gyre.toml", overrides);
    read(document);
    read<Service::Log>(document, "settings.shop");
    document.check_all_read();
  });
  EXPECT_FALSE(error.message().contains('\n'));
  return error.message();
}

std::string in_working_directory(std::string_view name) {
  return std::filesystem::current_path() / name;
}

class DocumentFiles : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(folder.data()), nullptr); }
  void TearDown() override {
    std::filesystem::remove_all(folder);
    ::unsetenv("GYRE_TEST_VALUE");
  }

  std::string write(const std::string& name, std::string_view text) const {
    std::ofstream(folder + "/" + name) << text;
    return folder + "/" + name;
  }
  static void set_variable(const char* value) { ::setenv("GYRE_TEST_VALUE", value, 1); }

  std::string folder = ::testing::TempDir() + "gyre-document-XXXXXX";
};

TEST(Document, ReadsValuesDespiteAByteOrderMarkAndCarriageReturns) {
  const Service service = service_of(
      "\uFEFFworkers = 4\r\nverbose = true\r\nratio = 0.25\r\ntimeout = '5m'\r\n"
      "since = 1970-01-01T01:00:07+01:00\r\nweights = { a = 1 }\r\n[log]\r\nfile = 'out'\r\n");
  EXPECT_EQ(service.workers, 4);
  EXPECT_TRUE(service.verbose);
  EXPECT_EQ(service.ratio, 0.25);
  EXPECT_EQ(service.timeout, std::chrono::minutes(5));
  EXPECT_EQ(service.since->time_since_epoch().count(), 7);
  EXPECT_EQ(service.weights.at("a"), 1);
  EXPECT_EQ(service.log.file, "out");
}

TEST(Document, InterpretsAnOverrideByTheTypeOfItsField) {
  const Service service =
      service_of("workers = 4", {"workers=2", "listen=[::1]:80", "log.colour=blue", "log.file=[1]",
                                 "weights={a=1}", "weights.\"b.c\"=2", "password=1=2"});
  EXPECT_EQ(service.workers, 2);
  EXPECT_EQ(service.listen->save(), "[::1]:80");
  EXPECT_EQ(service.log.colour, Colour::blue);
  EXPECT_EQ(service.log.file, "[1]");
  EXPECT_EQ(service.weights, (std::map<std::string, int>{{"a", 1}, {"b.c", 2}}));
  EXPECT_EQ(service.password->reveal(), "1=2");
}

TEST(Document, TakesAnOverrideOfAListAsAnArrayOrOneElement) {
  EXPECT_THAT(service_of("", {R"(modules=["/a.so","/b.so"])"}).modules,
              ElementsAre(Path{"/a.so"}, Path{"/b.so"}));
  EXPECT_THAT(service_of("", {"modules=/a.so"}).modules, ElementsAre(Path{"/a.so"}));
  EXPECT_THAT(service_of("modules = ['a.so']", {"modules="}).modules, ElementsAre());
  EXPECT_THAT(refusal_of("", {"modules=[a.so,b.so]"}), HasSubstr("quote it for the shell"));
}

TEST(Document, ResolvesAPathAgainstThePlaceItWasWritten) {
  EXPECT_EQ(service_of("").state_dir.text, "/srv/state");
  EXPECT_EQ(service_of("state_dir = ''").state_dir.text, "");
  EXPECT_THAT(service_of("modules = ['./a.so']").modules, ElementsAre(Path{"/srv/a.so"}));
  EXPECT_EQ(service_of("", {"state_dir=./here"}).state_dir.text, in_working_directory("here"));
  EXPECT_EQ(service_of("", {"modules=['a.so']"}).modules[0].text, in_working_directory("a.so"));
}

TEST(Document, SuggestsTheKeyOrTableThatWasMeant) {
  EXPECT_EQ(refusal_of("\nworker = 2"),
            R"(gyre.toml:2: unknown key "worker"; did you mean "workers"?)");
  EXPECT_EQ(refusal_of("", {"log.color=red"}),
            R"(--set log.color: unknown key "color" in [log]; did you mean "colour"?)");
  EXPECT_EQ(refusal_of("[log]\nzzzzz = 1"),
            R"(gyre.toml:2: unknown key "zzzzz" in [log]; the keys are colour, file)");
  EXPECT_EQ(refusal_of("[logs]"), R"(gyre.toml:1: unknown table "logs"; did you mean "log"?)");
  EXPECT_EQ(refusal_of("[setings.shop]\nfile = 'a'"),
            R"(gyre.toml:1: unknown table "setings.shop"; did you mean "settings.shop"?)");
  EXPECT_EQ(refusal_of("[settings]\nunrelated = 1"),
            R"(gyre.toml:2: unknown key "settings.unrelated"; nothing reads it, so remove it)");
}

TEST(Document, NamesThePlaceOfAWrongValue) {
  EXPECT_EQ(refusal_of("workers = '2'"), "gyre.toml:1: workers: expected an integer, got a string");
  EXPECT_EQ(refusal_of("", {"listen=home"}), "--set listen: listen: home has no port");
  EXPECT_EQ(refusal_of("[log]\ncolour = 'pink'"),
            R"(gyre.toml:2: log.colour: expected one of "red", "green", "blue", got "pink")");
  EXPECT_THAT(refusal_of("timeout = 5"), HasSubstr("add a unit"));
  EXPECT_THAT(refusal_of("\nworkers = = 1"), StartsWith("gyre.toml:2: invalid TOML at column"));
  EXPECT_THAT(refusal_of("", {"password:hunter2"}), StartsWith("--set: expected KEY=VALUE"));
  EXPECT_EQ(refusal_of("password = 12345678901234567890123").find("1234"), std::string::npos);
  EXPECT_THAT(refusal_of("workers = 1", {"workers.a=1"}), HasSubstr("is not a table"));
}

TEST(Document, TakesAnAbsentTableAsAnEmptyOne) {
  Document document = Document::parse("[a]\nname = 'x'\n[b]", "gyre.toml", {});
  EXPECT_EQ(read<Named>(document, "a").name, "x");
  EXPECT_EQ(error_of([&] { read<Named>(document, "b"); }).message(),
            R"(gyre.toml:3: the key "b.name" is required; add it)");
  EXPECT_EQ(error_of([&] { read<Named>(document, "c.d"); }).message(),
            R"(gyre.toml: the key "c.d.name" is required; add it)");
  document.check_all_read();
}

TEST(Document, SaysWhereAKeyCameFrom) {
  const Document document = Document::parse("[log]\nfile = 'a'", "gyre.toml", Overrides{"a.b=1"});
  EXPECT_EQ(document.where("log.file"), "gyre.toml:2");
  EXPECT_EQ(document.where("a.b"), "--set a.b");
  EXPECT_EQ(document.where("log.other"), "gyre.toml");
}

TEST_F(DocumentFiles, CarryResolvedValuesToAnotherProcess) {
  set_variable("3");
  write("password", "hunter2\n\n");
  const std::string path = write("gyre.toml", "password = { file = 'password' }");
  const std::string saved =
      Document::load(path, Overrides{"workers={env='GYRE_TEST_VALUE'}"}).save();
  TearDown();

  Document document = Document::restore(saved);
  const Service service = read(document);
  EXPECT_EQ(service.workers, 3);
  EXPECT_EQ(service.password->reveal(), "hunter2\n");
  EXPECT_EQ(service.state_dir.text, folder + "/state");
  EXPECT_EQ(document.where("password"), path + ":1");
}

TEST_F(DocumentFiles, AreNeverQuotedInAnError) {
  for (const char* value : {"hunter2", "{ hunter2 = 'hunter2' }", "['hunter2']"}) {
    set_variable(value);
    for (const std::string key : {"workers", "listen", "timeout", "log", "log.colour", "weights"}) {
      EXPECT_THAT(refusal_of(key + " = { env = 'GYRE_TEST_VALUE' }"), Not(HasSubstr("hunter2")));
    }
  }
}

TEST_F(DocumentFiles, AreNamedWhenMissing) {
  EXPECT_THAT(error_of([&] { Document::load(folder + "/no.toml", {}); }).message(),
              StartsWith(folder + "/no.toml: cannot read the settings: No such file"));
  EXPECT_THAT(error_of([&] { Document::load(folder, {}); }).message(), HasSubstr("Is a directory"));
  EXPECT_THAT(refusal_of("password = { file = '" + folder + "/no' }"),
              StartsWith("gyre.toml:1: cannot read \"" + folder + "/no\""));
  EXPECT_THAT(refusal_of("workers = { env = 'GYRE_TEST_VALUE' }"),
              StartsWith(R"(gyre.toml:1: the environment variable "GYRE_TEST_VALUE" is not set)"));
  EXPECT_EQ(service_of("workers = { env = 'GYRE_TEST_VALUE' }", {"workers=2"}).workers, 2);
}

}  // namespace
}  // namespace gyre::reflect
