// What to ask a server, and what it must answer.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

class Script {
 public:
  virtual ~Script() = default;

  /// Appends the next request to `output`, and returns the ticket that its reply is checked by.
  virtual std::size_t write_request(std::string& output) = 0;

  /// Throws unless `body` is a right answer.
  virtual void check_reply(std::size_t ticket, std::string_view body) = 0;

  /// Whether the request counts towards the latency that is reported.
  virtual bool is_timed(std::size_t /*ticket*/) const { return true; }

  /// Turns to reading back what the load left in the server. Returns how many requests it takes.
  virtual std::size_t begin_audit() { return 0; }
};

/// The same GET and the same answer every time.
class FixedScript final : public Script {
 public:
  FixedScript(std::string_view path, std::string body, std::string_view headers);
  /// Has it POST the JSON instead.
  void post(std::string_view path, std::string_view json);

  std::size_t write_request(std::string& output) override;
  void check_reply(std::size_t ticket, std::string_view body) override;

 private:
  std::string request_;
  std::string body_;
};

/// One request in a hundred is heavy, and only the others are timed.
class MixedScript final : public Script {
 public:
  MixedScript(FixedScript light, FixedScript heavy);

  std::size_t write_request(std::string& output) override;
  void check_reply(std::size_t ticket, std::string_view body) override;
  bool is_timed(std::size_t ticket) const override { return ticket % 100 != 0; }

 private:
  FixedScript& script_for(std::size_t ticket) { return is_timed(ticket) ? light_ : heavy_; }

  FixedScript light_;
  FixedScript heavy_;
  std::size_t next_ = 0;
};

/// POSTs to each of many fresh counters in turn. Each answers `{"hits":N}`.
class CounterScript final : public Script {
 public:
  CounterScript(std::string_view path, std::size_t keys, std::string_view headers);

  std::size_t write_request(std::string& output) override;
  void check_reply(std::size_t ticket, std::string_view body) override;

  /// A GET for each counter in use, which must give the number of POSTs to it.
  std::size_t begin_audit() override;

 private:
  struct Counter {
    std::string post;
    std::string get;
    std::size_t posts = 0;
    std::size_t sum_of_replies = 0;
  };

  std::vector<Counter> counters_;
  std::size_t next_ = 0;
  bool is_auditing_ = false;
};

}  // namespace bench
