#include "node/symbols.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <fstream>

#include <gyre/core/combine.hpp>
#include <gyre/core/process.hpp>
#include <gyre/observe/log.hpp>
#include <gyre/reflect/json.hpp>

#include "node/own_program.hpp"
#include "reflect/state.hpp"

namespace gyre::node {
namespace {

template <class Part>
Part read_at(std::ifstream& file, std::uint64_t offset) {
  Part part{};
  file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&part), sizeof part);
  return part;
}

}  // namespace

Step<CodePlaces> symbolise(std::vector<CodeAddress> addresses) {
  CodePlaces places;
  try {
    Buffer request;
    reflect::write_state(reflect::type_of<decltype(addresses)>(), &addresses, request);
    const ProcessResult result = co_await timeout(
        std::chrono::seconds(10),
        run_process({own_program, {"symbolise"}}, {.input = std::string(request.view())}));
    reflect::read_state(reflect::type_of<CodePlaces>(), &places, result.output);
  } catch (const Error& error) {
    log::warning("cannot find the lines of a stack", {{"error", error.message()}});
  }
  places.resize(addresses.size());
  co_return places;
}

// elf(5): a note is its header, its owner's name and its content, each padded.
std::string build_id_of(const std::string& path) {
  constexpr std::uint32_t longest = 64;
  constexpr std::uint64_t most_note_bytes = 4096;
  std::ifstream file(path, std::ios::binary);
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  for (std::size_t index = 0; file && index < header.e_phnum; ++index) {
    const auto segment = read_at<Elf64_Phdr>(file, header.e_phoff + (index * header.e_phentsize));
    const auto padded = [&](std::uint64_t size) {
      return segment.p_align == 8 ? (size + 7) & ~std::uint64_t{7} : (size + 3) & ~std::uint64_t{3};
    };
    const std::uint64_t end = segment.p_offset + std::min(segment.p_filesz, most_note_bytes);
    for (std::uint64_t at = segment.p_offset; file && segment.p_type == PT_NOTE && at < end;) {
      const auto note = read_at<Elf64_Nhdr>(file, at);
      const std::uint64_t content = padded(at + sizeof note + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= longest) {
        const auto id = read_at<std::array<unsigned char, longest>>(file, content);
        return fmt::format("{:02x}", fmt::join(id.begin(), id.begin() + note.n_descsz, ""));
      }
      at = padded(content + note.n_descsz);
    }
  }
  return "";
}

}  // namespace gyre::node
