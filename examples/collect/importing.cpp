#include "importing.hpp"

#include <fmt/core.h>

#include "line_file.hpp"
#include "parsing.hpp"

namespace collect {

struct Progress {
  std::string file;
  /// All three leave blank lines out.
  std::uint64_t lines = 0;
  std::uint64_t done = 0;
  std::uint64_t skipped = 0;
  std::optional<std::string> failure = {};
};

/// By the digest of a file's first line. With these, what has been imported is known for longer
/// than a Ledger remembers ids.
struct Import {
  /// By a number of lines, their digest. There is one for each file that has begun
  /// so.
  using Marks = std::map<std::uint64_t, std::uint64_t>;

  void advance(std::uint64_t from, std::uint64_t lines, std::uint64_t digest) {
    marks.erase(from);
    marks[lines] = digest;
  }
  Marks read() const { return marks; }

  Marks marks;
};

/// Of the latest import.
struct Report {
  void write(Progress given) { progress = std::move(given); }
  Progress read() const { return progress; }

  Progress progress;
};

namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t most_named_lines = 20;

struct Importer {
  Intake intake;
  gyre::Settings<Options> options;
  gyre::Sessions<Import> imports;
  gyre::Sessions<Report> reports;
  Progress progress{options->import->text};
  std::string key = {};
  /// The mark that this run has made.
  std::uint64_t marked = 0;
  gyre::TimePoint next_log = {};

  // Counts the lines, and finds how many of them have been imported before.
  gyre::Step<> survey() {
    LineFile file(co_await gyre::File::open(progress.file));
    Import::Marks marks;
    while (co_await file.fill()) {
      while (file.next()) {
        if (file.count == 1) {
          key = std::to_string(file.digest);
          marks = co_await imports[key].call<&Import::read>();
        }
        if (const auto mark = marks.find(file.count);
            mark != marks.end() && mark->second == file.digest) {
          progress.done = file.count;
        }
      }
    }
    progress.lines = file.count;
  }

  void read(std::string_view line, std::uint64_t id_of_line, const LineFile& file,
            Shipment& shipment) {
    (line.starts_with('{') ? parse_event : parse_log_line)(line, [&](Parsed event) {
      if (event && (event->time == 0 || event->visitor.empty())) {
        event = std::unexpected("in a file, an event needs its time and its visitor");
      }
      if (event) {
        const std::string id = fmt::format("line-{:x}", id_of_line);
        event->id = event->id.empty() ? id : event->id;
        shipment.add(*event);
      } else if (++progress.skipped <= most_named_lines) {
        gyre::log::warning("skipping a line", {{"line", file.number()}, {"error", event.error()}});
      }
    });
  }

  gyre::Step<> store(Shipment shipment, const LineFile& file) {
    const std::uint64_t lines = file.count - progress.done;
    co_await intake.store(std::move(shipment));
    // The mark before the last line stays, as that line may yet change.
    co_await imports[key].call<&Import::advance>(file.count < progress.lines ? marked : 0,
                                                 file.count, file.digest);
    marked = progress.done = file.count;
    co_await reports["latest"].call<&Report::write>(progress);
    if (gyre::Clock::now() >= next_log) {
      next_log = gyre::Clock::now() + 1s;
      gyre::log::info("importing", {{"percent", 100 * progress.done / progress.lines},
                                    {"lines", progress.done}});
    }
    if (options->import_rate) {
      co_await gyre::sleep(gyre::Duration(1000 * lines / *options->import_rate));
    }
  }

  gyre::Step<> run() {
    co_await survey();
    const std::uint64_t earlier = progress.done;
    const std::uint64_t at_once =
        std::clamp(options->import_rate.value_or(UINT_MAX) / 10, 1U, 5000U);
    LineFile file(co_await gyre::File::open(progress.file));
    LineIds ids;
    Shipment shipment;
    // What a server has added since the survey is left for the next import.
    while (co_await file.fill() && file.count < progress.lines) {
      for (std::optional<std::string_view> line;
           file.count < progress.lines && (line = file.next());) {
        const std::uint64_t id = ids.next(file.hash);
        if (file.count <= earlier) {
          continue;
        }
        read(*line, id, file, shipment);
        if (shipment.size() == at_once ||
            (shipment.size() > 0 && file.count + 1 >= progress.lines)) {
          co_await store(std::exchange(shipment, {}), file);
        }
      }
    }
    if (earlier == 0 && progress.skipped == progress.lines) {
      throw gyre::Error(gyre::Code::invalid_argument,
                        "none of its lines is an event; it has to be an access log, or JSON Lines");
    }
    progress.done = progress.lines = file.count;
    gyre::log::info("imported", {{"file", progress.file},
                                 {"lines", progress.done},
                                 {"earlier", earlier},
                                 {"skipped", progress.skipped}});
  }
};

// It goes on from its last mark after an outage of the store.
gyre::Step<> import_file(const Importer& start) {
  for (bool is_over = false; !is_over;) {
    Importer importer = start;
    is_over = true;
    try {
      co_await importer.run();
    } catch (const gyre::Error& error) {
      if (gyre::Context::current().is_cancelled()) {
        throw;
      }
      is_over = error.code() < gyre::Code::deadline_exceeded;
      importer.progress.failure = error.message();
      gyre::log::error(is_over ? "cannot import" : "the import is waiting",
                       {{"file", start.progress.file}, {"error", error.message()}});
    }
    if (is_over) {
      co_await start.reports["latest"].call<&Report::write>(importer.progress);
    } else {
      co_await gyre::sleep(1s);
    }
  }
}

}  // namespace

void add_importing(gyre::App& app, gyre::http::Group& api, const Intake& intake,
                   const gyre::Settings<Options>& options) {
  const auto imports = app.session<Import, &Import::advance, &Import::read>({.durable = true});
  const auto reports = app.session<Report, &Report::write, &Report::read>();
  api.cmd("GET /import", [reports] { return reports["latest"].call_if_exists<&Report::read>(); });
  if (options->import_rate == 0U) {
    throw gyre::Error(gyre::Code::invalid_argument, "settings.collect.import_rate must be above 0");
  }
  if (options->import && app.worker_index() == 0) {
    app.handle<gyre::Background>().spawn_daemon(
        [start = Importer{intake, options, imports, reports}] { return import_file(start); });
  }
}

}  // namespace collect
