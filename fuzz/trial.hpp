// What every fuzzer shares: its entry point, its input, and the ways to feed that to a codec.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <gyre/core/error.hpp>

namespace gyre::fuzz {

/// Each fuzzer defines this. Numbers come off the input's end, so its start is the codec's bytes.
void run_trial(FuzzedDataProvider& input);

inline void require(bool holds, const char* property) {
  if (!holds) {
    std::fprintf(stderr, "This does not hold: %s\n", property);
    std::abort();
  }
}

/// The code of the Error that `action` throws, which has to blame the input; or `ok`.
Code refusal_of(const auto& action) {
  try {
    action();
    return Code::ok;
  } catch (const Error& error) {
    require(is_client_fault(error.code()), "bad input is the client's fault");
    return error.code();
  }
}

using Pieces = std::vector<std::string_view>;

/// Uses up the input, and requires that `transcribe` makes the same of it whole and in pieces.
/// Returns what it made.
auto require_any_split(FuzzedDataProvider& input, const auto& transcribe) {
  const auto seed = input.ConsumeIntegral<std::uint8_t>();
  const std::string bytes = input.ConsumeRemainingBytesAsString();
  std::minstd_rand random(seed);
  Pieces pieces;
  for (std::string_view rest = bytes; !rest.empty(); rest.remove_prefix(pieces.back().size())) {
    pieces.push_back(rest.substr(0, 1 + (random() % (1 + seed))));
  }
  auto whole = transcribe(Pieces{bytes});
  require(whole == transcribe(pieces), "the result is the same however the input is split");
  return whole;
}

/// Shows `handle` each message of a `net::Decoder`, with the bytes used for it, until that returns
/// false. The decoder gets allocations of the exact size, so ASan sees a read past their end.
void decode_pieces(auto decoder, const Pieces& pieces, const auto& handle) {
  std::string unread;
  for (const std::string_view piece : pieces) {
    unread += piece;
    while (!unread.empty()) {
      std::vector<char> bytes(unread.begin(), unread.end());
      const auto [used, message] = decoder.decode(bytes);
      require(used <= bytes.size(), "a decoder uses no more than it was given");
      unread.erase(0, used);
      if (message == nullptr) {
        break;
      }
      if (!handle(*message, std::string_view(bytes.data(), used))) {
        return;
      }
    }
  }
}

}  // namespace gyre::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is a single source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  gyre::fuzz::run_trial(input);
  return 0;
}
