#include "counters.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <gyre/app/accumulator.hpp>
#include <gyre/net.hpp>

#include "lines.hpp"

namespace collect {

struct Counters {
  static constexpr std::size_t most = 4000;
  static constexpr std::size_t longest_name = 200;

  /// A name beyond the first `most` is dropped.
  void add(const std::string& name, double amount) {
    if (values.size() < most || values.contains(name)) {
      values[name] += amount;
    }
  }
  void merge(const Counters& part) {
    for (const auto& [name, amount] : part.values) {
      add(name, amount);
    }
  }
  std::map<std::string, double> read() const { return values; }

  std::map<std::string, double> values;
};

namespace {

std::optional<double> read_number(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && std::abs(number) < 1e15
             ? std::optional(number)
             : std::nullopt;
}

// "name:2|c", or "name:2|c|@0.1" for one that is sent a tenth of the time.
void add_line(Counters& counters, std::string_view line) {
  const std::size_t colon = line.find(':');
  const std::size_t bar = line.find("|c", colon);
  if (bar == std::string_view::npos) {
    return;
  }
  const std::string_view name = line.substr(0, colon);
  std::string_view rest = line.substr(bar + 2);
  rest = rest.substr(0, rest.find("|#"));
  const std::optional<double> amount = read_number(line.substr(colon + 1, bar - colon - 1));
  const std::optional<double> rate = rest.starts_with("|@") ? read_number(rest.substr(2)) : 1;
  const auto is_plain = [](char letter) {
    return letter > ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (amount && rate >= 1e-6 && rate <= 1 && (rest.empty() || rest.starts_with("|@")) &&
      !name.empty() && name.size() <= Counters::longest_name &&
      std::ranges::all_of(name, is_plain)) {
    counters.add(std::string(name), *amount / *rate);
  }
}

}  // namespace

void add_counters(gyre::App& app, gyre::http::Group& api, const Options& options) {
  const auto all = app.session<Counters, &Counters::merge, &Counters::read>(
      {.durable = true, .remember = std::chrono::minutes(10)});
  api.cmd("GET /counters", [all] { return all["all"].call<&Counters::read>(); });
  if (options.udp) {
    const auto counters = app.handle<gyre::Accumulator<Counters>>("counters");
    app.datagrams("counters",
                  [counters](gyre::net::Udp& /*udp*/, const gyre::net::Datagram& datagram) {
                    std::string_view rest = datagram.bytes;
                    for (Lines lines; const auto line = lines.next(rest);) {
                      add_line(counters["all"], *line);
                    }
                  });
  }
}

}  // namespace collect
