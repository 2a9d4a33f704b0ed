#include "app/binding.hpp"

#include <gyre/observe/log.hpp>

#include "app/runtime.hpp"
#include "app/version.hpp"

namespace gyre {

void log_cmd_failure(const Cmd& cmd, const Error& error, std::string_view request_id) {
  const auto write = [&](auto... more) {
    (error.code() == Code::internal ? log::error : log::warning)("Cmd failed",
                                                                 {{"protocol", cmd.protocol},
                                                                  {"route", cmd.route},
                                                                  {"code", name_of(error.code())},
                                                                  {"error", error.message()},
                                                                  more...});
  };
  if (request_id.empty()) {
    write();
  } else {
    write(log::Field("request_id", request_id));
  }
}

std::optional<Slot> foreign_slot(const Version& version, const std::optional<std::string>& key) {
  const Slot slot = slot_of(key.value_or(""));
  return key && !version.runtime().is_local(slot) ? std::optional(slot) : std::nullopt;
}

}  // namespace gyre
