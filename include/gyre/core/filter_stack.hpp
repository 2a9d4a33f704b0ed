// A connection's Filters, from the wire upwards, with the bytes that are between them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <gyre/core/error.hpp>
#include <gyre/core/filter.hpp>

namespace gyre {

class FilterStack {
 public:
  /// `written` has passed the new filter already, on its way out.
  void push(std::unique_ptr<Filter> filter, Buffer written);

  /// Input that was taken from the top before the latest pushes, and has to pass those filters too.
  void put_back(std::string_view bytes) { returned_.append(bytes); }
  /// Whether there has been a push since the last `decode`.
  bool has_new_filters() const { return settled_ < levels_.size(); }

  void receive(std::string_view bytes) { levels_.front().undecoded.append(bytes); }

  /// Appends some input to `plain`. False if there is none until more is received.
  bool decode(Buffer& plain);

  /// Moves what it can of `plain` to the wire. With `is_last`, the filters then end their output.
  void encode(Buffer& plain, bool is_last);

  /// Encodes `plain` as the last output, and destroys the filters. All later input is discarded.
  void seal(Buffer& plain);

  /// What is ready to be sent.
  Buffer& wire() { return levels_.front().encoded; }

  std::size_t undecoded_size() const;
  std::size_t unsent_size() const;
  bool is_established() const;
  bool has(Filter::Ending ending) const;

  /// What a filter threw. Nothing is decoded or encoded after it.
  const std::optional<Error>& failure() const { return failure_; }

  /// The lowest filter of that type, or null.
  template <class Type>
  const Type* find() const {
    for (const Level& level : levels_) {
      if (const auto* found = dynamic_cast<const Type*>(level.filter.get())) {
        return found;
      }
    }
    return nullptr;
  }

 private:
  struct Level {
    std::unique_ptr<Filter> filter;
    Buffer undecoded;
    Buffer encoded;
    bool has_ended_output = false;
  };

  bool decode_into(std::size_t index, Buffer& target);
  void encode_down(Buffer& plain, bool is_last);

  std::vector<Level> levels_;
  std::size_t settled_ = 0;
  Buffer returned_;
  std::optional<Error> failure_;
};

}  // namespace gyre
