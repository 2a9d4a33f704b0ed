#include <algorithm>

#include <gyre/core/filter_stack.hpp>

namespace gyre {

void FilterStack::push(std::unique_ptr<Filter> filter, Buffer written) {
  levels_.push_back({.filter = std::move(filter), .encoded = std::move(written)});
}

bool FilterStack::decode(Buffer& plain) {
  if (!returned_.empty()) {
    Buffer& undecoded = levels_.at(settled_).undecoded;
    returned_.append(undecoded.view());
    undecoded = std::move(returned_);
  }
  settled_ = levels_.size();
  const std::size_t before = plain.size();
  try {
    if (!failure_) {
      decode_into(levels_.size() - 1, plain);
    }
  } catch (...) {
    failure_ = to_error(std::current_exception());
  }
  return plain.size() > before;
}

// A lower filter runs only when the one above it has run dry, so little is ever held between them.
bool FilterStack::decode_into(std::size_t index, Buffer& target) {
  Level& level = levels_[index];
  const std::size_t before = target.size();
  while (true) {
    std::string_view input = level.undecoded.view();
    level.filter->decode(input, target, level.encoded);
    const std::size_t used = level.undecoded.size() - input.size();
    level.undecoded.consume(used);
    if (target.size() > before) {
      return true;
    }
    if (used == 0 && (index == 0 || !decode_into(index - 1, level.undecoded))) {
      return false;
    }
  }
}

void FilterStack::encode(Buffer& plain, bool is_last) {
  try {
    encode_down(plain, is_last);
  } catch (...) {
    failure_ = failure_.value_or(to_error(std::current_exception()));
  }
}

// After a failure, only what the filters have said for themselves goes down, such as an alert.
void FilterStack::encode_down(Buffer& plain, bool is_last) {
  if (failure_) {
    plain.clear();
  }
  Buffer* above = &plain;
  for (std::size_t index = levels_.size(); index-- > 0;) {
    Level& level = levels_[index];
    if (level.has_ended_output) {
      above->clear();
    } else if (!failure_ || !above->empty()) {
      level.filter->encode(*above, level.encoded);
    }
    is_last = is_last && above->empty() && !failure_;
    if (is_last && !std::exchange(level.has_ended_output, true)) {
      level.filter->end_output(level.encoded);
    }
    above = &level.encoded;
  }
}

void FilterStack::seal(Buffer& plain) {
  struct Sealed final : Filter {
    void decode(std::string_view& input, Buffer& /*plain*/, Buffer& /*wire*/) override {
      input = {};
    }
    void encode(Buffer& late, Buffer& /*wire*/) override { late.clear(); }
  };
  encode(plain, true);
  Buffer unsent = std::move(wire());
  levels_.clear();
  returned_.clear();
  push(std::make_unique<Sealed>(), std::move(unsent));
  settled_ = 1;
}

std::size_t FilterStack::undecoded_size() const {
  std::size_t size = returned_.size();
  for (const Level& level : levels_) {
    size += level.undecoded.size();
  }
  return size;
}

std::size_t FilterStack::unsent_size() const {
  std::size_t size = 0;
  for (const Level& level : levels_) {
    size += level.encoded.size();
  }
  return size;
}

bool FilterStack::is_established() const {
  return std::ranges::all_of(levels_,
                             [](const Level& level) { return level.filter->is_established(); });
}

bool FilterStack::has(Filter::Ending ending) const {
  return std::ranges::any_of(levels_,
                             [&](const Level& level) { return level.filter->ending() == ending; });
}

}  // namespace gyre
