// `gyre symbolise`, which only a master runs. See node/symbols.hpp.
#include <cxxabi.h>
#include <link.h>
#include <unistd.h>

#include <iostream>
#include <iterator>
#include <map>
#include <memory>

#include <gyre/reflect/type.hpp>

#include "cli/commands.hpp"
#include "node/symbols.hpp"
#include "reflect/state.hpp"

// GCC's libbacktrace, which libstdc++exp has under these names and with no header. Debian's is too
// old: it loses the lines of a module in which two files have the same inline function.
extern "C" {
struct BacktraceState;
using OnError = void(void* data, const char* message, int number);
using OnLine = int(void* data, std::uintptr_t address, const char* file, int line,
                   const char* function);
using OnSymbol = void(void* data, std::uintptr_t address, const char* name, std::uintptr_t start,
                      std::uintptr_t size);

BacktraceState* backtrace_create_state(const char* file, int is_threaded, OnError* fail,
                                       void* data) asm("__glibcxx_backtrace_create_state");
int backtrace_pcinfo(BacktraceState* state, std::uintptr_t address, OnLine* take, OnError* fail,
                     void* data) asm("__glibcxx_backtrace_pcinfo");
int backtrace_syminfo(BacktraceState* state, std::uintptr_t address, OnSymbol* take, OnError* fail,
                      void* data) asm("__glibcxx_backtrace_syminfo");
}

namespace gyre::cli {
namespace {

using Places = std::vector<node::CodePlace>;

constinit bool is_reading_one_file = false;

std::string readable(const char* name) {
  if (name == nullptr) {
    return "";
  }
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      std::string_view(name).starts_with("_Z")
          ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr)
          : nullptr,
      std::free);
  return demangled ? demangled.get() : name;
}

void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

Places places_at(BacktraceState* state, std::uintptr_t address) {
  Places places;
  backtrace_pcinfo(
      state, address,
      [](void* data, std::uintptr_t, const char* file, int line, const char* function) {
        static_cast<Places*>(data)->push_back(
            {readable(function), file != nullptr ? file : "", line});
        return 0;
      },
      ignore_error, &places);
  places.resize(std::max<std::size_t>(places.size(), 1));
  // The symbol has the class and the namespace, which line tables leave out.
  backtrace_syminfo(
      state, address,
      [](void* data, std::uintptr_t, const char* name, std::uintptr_t, std::uintptr_t) {
        if (name != nullptr) {
          static_cast<Places*>(data)->back().function = readable(name);
        }
      },
      ignore_error, &places);
  return places;
}

}  // namespace

// libbacktrace reads the file that it is given as the program, and then all that this process has
// loaded. The linker sends its question here, so that it finds that file alone, at the address 0.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker names them
extern "C" decltype(dl_iterate_phdr) __real_dl_iterate_phdr;
extern "C" int __wrap_dl_iterate_phdr(int (*visit)(dl_phdr_info*, std::size_t, void*), void* data) {
  dl_phdr_info program{.dlpi_name = ""};
  return is_reading_one_file ? visit(&program, sizeof program, data)
                             : __real_dl_iterate_phdr(visit, data);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

int symbolise() {
  std::vector<node::CodeAddress> addresses;
  reflect::read_state(reflect::type_of<decltype(addresses)>(), &addresses,
                      std::string(std::istreambuf_iterator<char>(std::cin), {}));
  std::map<std::string, BacktraceState*> states;
  node::CodePlaces places;
  is_reading_one_file = true;
  for (const auto& [object, offset] : addresses) {
    if (access(object.c_str(), R_OK) != 0) {
      places.emplace_back();
      continue;
    }
    auto& [path, state] = *states.try_emplace(object).first;
    state =
        state != nullptr ? state : backtrace_create_state(path.c_str(), 0, ignore_error, nullptr);
    places.push_back(places_at(state, offset));
  }
  is_reading_one_file = false;
  Buffer reply;
  reflect::write_state(reflect::type_of<node::CodePlaces>(), &places, reply);
  std::cout << reply.view() << std::flush;
  return EXIT_SUCCESS;
}

}  // namespace gyre::cli
