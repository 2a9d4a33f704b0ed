// A call that owns its parts.
#pragma once

#include <array>

#include "app/call.hpp"

namespace gyre {

class KeptCall {
 public:
  explicit KeptCall(const Call& call) : call_(call) {
    const std::array parts{
        &call_.type, &call_.method,           &call_.key, &call_.arguments, &call_.chain,
        &call_.once, &call_.cause.trace.state};
    std::size_t size = 0;
    for (const std::string_view* part : parts) {
      size += part->size();
    }
    char* cursor = bytes_.prepare(size);
    for (std::string_view* part : parts) {
      *part = {cursor, part->copy(cursor, part->size())};
      cursor += part->size();
    }
    bytes_.commit(cursor);
  }
  KeptCall(const KeptCall&) = delete;
  KeptCall& operator=(const KeptCall&) = delete;

  const Call& view() const { return call_; }
  std::size_t size() const { return sizeof(KeptCall) + bytes_.size(); }

 private:
  Call call_;
  Buffer bytes_;
};

}  // namespace gyre
