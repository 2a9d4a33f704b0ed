#include "app/binding.hpp"

#include <gyre/observe/log.hpp>

namespace gyre {

void log_cmd_failure(const Cmd& cmd, const Error& error) {
  (error.code() == Code::internal ? log::error : log::warning)("Cmd failed",
                                                               {{"protocol", cmd.protocol},
                                                                {"route", cmd.route},
                                                                {"code", name_of(error.code())},
                                                                {"error", error.message()}});
}

}  // namespace gyre
