// The scanning is compiled once for each instruction set, and chosen when it first runs.

#include "http/head_parser.hpp"

#include <bit>
#include <cstring>

#include "http/head_rules.hpp"
#include "http/syntax.hpp"

// Lines are short, so vectors above 32 bytes would gain nothing.
#define HWY_DISABLED_TARGETS (HWY_AVX3 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "http/head_parser.cpp"
#include <hwy/foreach_target.h>
// It must come second.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gyre::http::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<std::uint8_t, 32>;

class Scanner {
 public:
  explicit Scanner(std::string_view bytes) : begin_(bytes.begin()), end_(bytes.end()) {}

  /// Each returns the end of the input if it finds nothing.
  HWY_INLINE const char* find_line_end(const char* from) const {
    const char* control = find<0x20, 0x7f>(from);
    while (control != end_ && *control == '\t') {
      control = find<0x20, 0x7f>(control + 1);
    }
    return control;
  }
  HWY_INLINE const char* find_control_space_or_query(const char* from) const {
    return find<0x21, '?'>(from);
  }
  HWY_INLINE const char* find_control_or_space(const char* from) const {
    return find<0x21, 0x7f>(from);
  }
  HWY_INLINE const char* find_non_token(const char* from) const {
    while (from != end_ && token_bytes.contains(*from)) {
      ++from;
    }
    return from;
  }

 private:
  template <std::uint8_t Below, std::uint8_t Other>
  static HWY_INLINE std::uint32_t matches(const char* at) {
    const Tag tag;
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(at));
    const auto found =
        hn::Or(hn::Lt(bytes, hn::Set(tag, Below)),
               hn::Or(hn::Eq(bytes, hn::Set(tag, 0x7f)), hn::Eq(bytes, hn::Set(tag, Other))));
    std::array<std::uint8_t, 8> bits{};
    hn::StoreMaskBits(tag, found, bits.data());
    return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(bits));
  }

  // The first byte that is less than `Below`, or is DEL or `Other`.
  template <std::uint8_t Below, std::uint8_t Other>
  HWY_INLINE const char* find(const char* from) const {
    const auto width = static_cast<std::ptrdiff_t>(hn::Lanes(Tag()));
    for (; end_ - from >= width; from += width) {
      if (const std::uint32_t found = matches<Below, Other>(from)) {
        return from + std::countr_zero(found);
      }
    }
    if (from != end_ && end_ - begin_ >= width) {
      // The last vector overlaps bytes already seen, so that it stays inside the input.
      const std::uint32_t found = matches<Below, Other>(end_ - width) >> (width - (end_ - from));
      return found != 0 ? from + std::countr_zero(found) : end_;
    }
    while (from != end_ && static_cast<std::uint8_t>(*from) >= Below && *from != 0x7f &&
           static_cast<std::uint8_t>(*from) != Other) {
      ++from;
    }
    return from;
  }

  const char* begin_;
  const char* end_;
};

// `cursor` is left at the first header.
HWY_INLINE Parsed scan_request_line(const Scanner& scanner, const char*& cursor, const char* end,
                                    HeadRules& rules) {
  const char* method_end = scanner.find_non_token(cursor);
  if (method_end == end) {
    return Parsed::incomplete;
  }
  if (method_end == cursor || *method_end != ' ') {
    return rules.refuse(400, "the request does not start with a method and a space");
  }
  const char* target = method_end + 1;
  const char* path_end = scanner.find_control_space_or_query(target);
  const bool has_query = path_end != end && *path_end == '?';
  const char* target_end = has_query ? scanner.find_control_or_space(path_end) : path_end;

  const std::string_view rest(target_end, end);
  const Parsed version = rules.read_version(rest);
  if (version != Parsed::complete) {
    return version;
  }
  const std::string_view method(cursor, method_end);
  cursor = target_end + HeadRules::version_size;
  return rules.read_target(method, {target, path_end},
                           {has_query ? path_end + 1 : path_end, target_end});
}

// `cursor` is left at the first header.
HWY_INLINE Parsed scan_status_line(const Scanner& scanner, const char*& cursor, const char* end,
                                   HeadRules& rules, StatusHead& head) {
  const Parsed status = rules.read_status({cursor, end}, head.status);
  if (status != Parsed::complete) {
    return status;
  }
  const char* line_end = scanner.find_line_end(cursor);
  const Parsed ending = rules.read_line_end({line_end, end});
  cursor = ending == Parsed::complete ? line_end + 2 : cursor;
  return ending;
}

// `cursor` is left behind the blank line.
template <bool IsReply>
HWY_INLINE Parsed scan_fields(const Scanner& scanner, const char*& cursor, const char* end,
                              HeadRules& rules) {
  for (unsigned count = 0;; ++count) {
    const char* line = cursor;
    if (end - line >= 2 && std::memcmp(line, "\r\n", 2) == 0) {
      cursor += 2;
      return Parsed::complete;
    }
    const char* line_end = scanner.find_line_end(line);
    if (const Parsed ending = rules.read_line_end({line_end, end}); ending != Parsed::complete) {
      return ending;
    }
    const char* name_end = scanner.find_non_token(line);
    if (name_end == line || *name_end != ':') {
      return rules.refuse(400, "a header line does not start with a name and a colon");
    }
    if (count == Limits::max_header_count) {
      return rules.refuse(
          431, IsReply ? "there are too many headers" : "the request has too many headers");
    }
    rules.read_field<IsReply>({line, name_end}, {name_end + 1, line_end});
    cursor = line_end + 2;
  }
}

template <class AnyHead>
HWY_INLINE Parsed scan(std::string_view bytes, const Limits& limits, AnyHead& head,
                       Refusal& refusal) {
  constexpr bool is_reply = std::is_same_v<AnyHead, StatusHead>;
  const Scanner scanner(bytes);
  HeadRules rules(head, refusal);
  const char* cursor = bytes.begin();

  Parsed line = Parsed::incomplete;
  if constexpr (is_reply) {
    line = scan_status_line(scanner, cursor, bytes.end(), rules, head);
  } else {
    line = scan_request_line(scanner, cursor, bytes.end(), rules);
  }
  const char* fields = line == Parsed::incomplete ? bytes.end() : cursor;
  if (static_cast<std::size_t>(fields - bytes.begin()) > limits.max_request_line.bytes) {
    return rules.refuse(414,
                        is_reply ? "the status line is too long" : "the request line is too long");
  }
  if (line != Parsed::complete) {
    return line;
  }
  const Parsed section = scan_fields<is_reply>(scanner, cursor, bytes.end(), rules);
  const char* head_end = section == Parsed::incomplete ? bytes.end() : cursor;
  if (static_cast<std::size_t>(head_end - fields) > limits.max_headers.bytes) {
    return rules.refuse(431, "the headers are too long");
  }
  if (section != Parsed::complete) {
    return section;
  }
  head.bytes = {bytes.begin(), head_end};
  head.fields = {fields, head_end - 2};
  if constexpr (is_reply) {
    return rules.finish_reply(head.is_framed);
  }
  return rules.finish();
}

Parsed scan_head(std::string_view bytes, const Limits& limits, Head& head, Refusal& refusal) {
  return scan(bytes, limits, head, refusal);
}

Parsed scan_reply_head(std::string_view bytes, const Limits& limits, StatusHead& head,
                       Refusal& refusal) {
  return scan(bytes, limits, head, refusal);
}

}  // namespace
}  // namespace gyre::http::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gyre::http {

HWY_EXPORT(scan_head);
HWY_EXPORT(scan_reply_head);

Parsed parse_head(std::string_view bytes, const Limits& limits, Head& head, Refusal& refusal) {
  return HWY_DYNAMIC_DISPATCH(scan_head)(bytes, limits, head, refusal);
}

Parsed parse_reply_head(std::string_view bytes, const Limits& limits, StatusHead& head,
                        Refusal& refusal) {
  return HWY_DYNAMIC_DISPATCH(scan_reply_head)(bytes, limits, head, refusal);
}

}  // namespace gyre::http
#endif
