#include "app/receipts.hpp"

#include <xxhash.h>

#include "app/session_host.hpp"

namespace gyre {
namespace {

std::size_t footprint(const Receipt& receipt) {
  constexpr std::size_t node_in_map = 64;
  return sizeof receipt + node_in_map + receipt.once.data.size() + receipt.reply.size();
}

}  // namespace

// It is stored, so it never changes.
std::int64_t Receipt::digest_of(std::string_view method, std::string_view arguments) {
  return static_cast<std::int64_t>(XXH3_64bits_withSeed(arguments.data(), arguments.size(),
                                                        XXH3_64bits(method.data(), method.size())));
}

Receipts::~Receipts() {
  while (!by_age_.empty()) {
    drop_oldest();
  }
}

const Receipt* Receipts::find(std::string_view once) {
  const WallTime now = wall_now();
  while (!by_age_.empty() && by_age_.front().expires_at <= now) {
    drop_oldest();
  }
  const auto found = by_key_.find(once);
  return found != by_key_.end() ? found->second : nullptr;
}

void Receipts::add(Receipt receipt) {
  if (!by_key_.contains(receipt.once.data)) {
    const Receipt& kept = by_age_.emplace_back(std::move(receipt));
    by_key_.emplace(kept.once.data, &kept);
    host_.add_memory(footprint(kept));
  }
}

void Receipts::drop_oldest() {
  host_.remove_memory(footprint(by_age_.front()));
  by_key_.erase(by_age_.front().once.data);
  by_age_.pop_front();
}

}  // namespace gyre
