#include "line_file.hpp"

#include <fmt/core.h>

#include <gyre/core/error.hpp>

#include "event.hpp"

namespace collect {
namespace {

constexpr std::size_t block_size = std::size_t{256} << 10;
constexpr std::size_t longest_line = std::size_t{1} << 20;
constexpr std::size_t lines_in_generation = 1'000'000;

std::uint64_t combine(std::uint64_t value, std::uint64_t seed) {
  return hash_of({reinterpret_cast<const char*>(&value), sizeof value}, seed);
}

}  // namespace

gyre::Step<bool> LineFile::fill() {
  if (is_whole_) {
    co_return false;
  }
  if (rest_.size() > longest_line) {
    throw gyre::Error(gyre::Code::too_large,
                      fmt::format("line {} is longer than 1 MiB", number() + 1));
  }
  const std::string block = co_await file_.read(block_size);
  is_whole_ = block.size() < block_size;
  text_ =
      std::string(rest_) + std::string(std::exchange(is_new_, false) ? skip_mark(block) : block);
  rest_ = text_;
  co_return true;
}

std::optional<std::string_view> LineFile::next() {
  const auto line = lines_.next(rest_, is_whole_);
  if (line) {
    // The line of a log counts as far as its request, since its server may not have written the
    // rest yet.
    const std::size_t end =
        line->starts_with('{') ? line->size() : line->find('"', line->find('"') + 1);
    hash = hash_of(line->substr(0, end));
    digest = combine(hash, digest);
    ++count;
  }
  return line;
}

std::uint64_t LineIds::next(std::uint64_t hash) {
  if (newer_.size() >= lines_in_generation) {
    older_.swap(newer_);
    newer_.clear();
  }
  const auto earlier = older_.find(hash);
  std::uint64_t& before =
      newer_.try_emplace(hash, earlier != older_.end() ? earlier->second : 0).first->second;
  return combine(hash, before++);
}

}  // namespace collect
