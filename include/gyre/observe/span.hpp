// A named stretch of work in the running request's trace. It costs next to nothing unless that
// trace is being recorded.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <gyre/core/activity.hpp>

namespace gyre::trace {

/// The running request's trace id, as 32 hexadecimal digits. Empty outside any request.
std::string id();

/// OTLP's numbers.
enum class Kind : std::uint8_t { internal = 1, server = 2, client = 3 };

struct Record;

/// Make it a local variable. It may live across waits, and what starts meanwhile is its child. It
/// counts as failed if an exception ends it.
class Span {
 public:
  explicit Span(std::string_view name);
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() { end(); }

  bool is_recorded() const { return record_ != nullptr; }
  void set(std::string_view key, std::string_view value);
  void set(std::string_view key, std::int64_t value);
  void fail(std::string_view reason);

  // For the framework.
  Span() = default;
  /// The activity has a recorder.
  void begin(Activity& activity, Kind kind, std::string_view name);
  void end() {
    if (record_ != nullptr) [[unlikely]] {
      finish();
    }
  }

 private:
  void finish();

  Record* record_ = nullptr;
};

}  // namespace gyre::trace
