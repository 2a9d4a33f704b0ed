#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include <gyre/net/stages.hpp>

#include "net/compression.hpp"

namespace gyre::net {
namespace {

void check_size(std::uint64_t size, std::uint64_t max_size) {
  if (size > max_size) {
    throw Error(Code::too_large, fmt::format("a message is longer than {} bytes", max_size));
  }
}

// Each byte is searched once, however slowly the message arrives.
std::optional<std::string_view> take_until(std::string_view& input, std::string_view delimiter,
                                           std::size_t max_size, std::size_t& searched) {
  const std::size_t end = input.find(delimiter, searched);
  if (end == std::string_view::npos) {
    searched = input.size() - std::min(input.size(), delimiter.size() - 1);
    check_size(searched, max_size);
    return std::nullopt;
  }
  check_size(end, max_size);
  searched = 0;
  const std::string_view message = input.substr(0, end);
  input.remove_prefix(end + delimiter.size());
  return message;
}

std::uint64_t read_number(std::string_view bytes, std::endian order = std::endian::big) {
  std::uint64_t number = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    const char byte = bytes[order == std::endian::big ? index : bytes.size() - 1 - index];
    number = (number << 8) | static_cast<unsigned char>(byte);
  }
  return number;
}

std::string write_number(std::uint64_t number, unsigned size,
                         std::endian order = std::endian::big) {
  std::string bytes(size, '\0');
  for (unsigned index = 0; index < size; ++index) {
    bytes[order == std::endian::big ? size - 1 - index : index] =
        static_cast<char>(number >> (8 * index));
  }
  return bytes;
}

std::uint64_t longest_for(const LengthPrefix& stage) {
  if (stage.bytes < 1 || stage.bytes > 8) {
    throw Error(Code::internal, "a LengthPrefix has from 1 to 8 bytes");
  }
  return std::min<std::uint64_t>(stage.max_size, UINT64_MAX >> (64 - (8 * stage.bytes)));
}

const std::string& checked_delimiter(const Delimited& stage) {
  if (stage.delimiter.empty()) {
    throw Error(Code::internal, "a Delimited stage needs a delimiter");
  }
  return stage.delimiter;
}

constexpr std::size_t command_header_size = 7;

}  // namespace

std::optional<std::string> Delimited::decode(std::string_view& input) {
  return std::optional<std::string>(
      take_until(input, checked_delimiter(*this), max_size, searched));
}

void Delimited::encode(std::string_view message, Buffer& wire) const {
  check_size(message.size(), max_size);
  // The message's end and the delimiter's start could together spell a delimiter too.
  const std::string framed = std::string(message) + checked_delimiter(*this);
  if (framed.find(delimiter) != message.size()) {
    throw Error(Code::internal, "a message to be sent holds its own delimiter");
  }
  wire.append(framed);
}

std::optional<std::string> Lines::decode(std::string_view& input) {
  const std::size_t with_cr = std::max(max_size, max_size + 1);
  std::optional<std::string_view> line = take_until(input, "\n", with_cr, searched);
  return line ? finish(*line) : std::nullopt;
}

std::optional<std::string> Lines::finish(std::string_view& input) const {
  std::string_view line = std::exchange(input, {});
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  check_size(line.size(), max_size);
  return std::string(line);
}

void Lines::encode(std::string_view line, Buffer& wire) const {
  check_size(line.size(), max_size);
  if (line.contains('\n') || line.contains('\r')) {
    throw Error(Code::internal, "a line to be sent holds a line break");
  }
  wire.append(line);
  wire.append(sends_crlf ? "\r\n" : "\n");
}

std::optional<std::string> LengthPrefix::decode(std::string_view& input) const {
  const std::uint64_t longest = longest_for(*this);
  if (input.size() < bytes) {
    return std::nullopt;
  }
  const std::uint64_t size = read_number(input.substr(0, bytes), order);
  check_size(size, longest);
  if (input.size() - bytes < size) {
    return std::nullopt;
  }
  std::string message(input.substr(bytes, size));
  input.remove_prefix(bytes + size);
  return message;
}

void LengthPrefix::encode(std::string_view message, Buffer& wire) const {
  check_size(message.size(), longest_for(*this));
  wire.append(write_number(message.size(), bytes, order));
  wire.append(message);
}

std::string Compressed::decode(std::string_view message) const {
  std::string plain =
      format == Format::zstd ? zstd_inflate(message, max_size) : gzip_inflate(message, max_size);
  check_size(plain.size(), max_size);
  return plain;
}

std::string Compressed::encode(std::string_view message) const {
  check_size(message.size(), max_size);
  return format == Format::zstd ? zstd_deflate(message) : gzip_deflate(message);
}

std::string_view Heartbeat::encode(std::string_view message) const {
  if (message == ping || message == pong) {
    throw Error(Code::internal, "a message to be sent equals the heartbeat's ping or pong");
  }
  return message;
}

TimePoint Heartbeat::next_ping(const Moment& moment) const {
  return later(std::max(last_ping, std::min(moment.last_input, moment.last_output)),
               std::max(interval, Duration(1)));
}

TimePoint Heartbeat::next_wake(const Moment& moment) const {
  const TimePoint deadline = later(moment.last_input, timeout);
  if (moment.now >= deadline) {
    throw Error(Code::deadline_exceeded, "the peer has sent nothing for " + to_text(timeout));
  }
  return std::min(deadline, next_ping(moment));
}

Command CommandFrames::decode(std::string frame) const {
  if (frame.size() < command_header_size) {
    throw Error(Code::invalid_argument, "a command frame is shorter than its header");
  }
  const std::string_view header = frame;
  Command command{.name = std::to_string(read_number(header.substr(0, 2))),
                  .id = read_number(header.substr(2, 4)),
                  .code = static_cast<Code>(header[6])};
  command.payload = std::move(frame.erase(0, command_header_size));
  return command;
}

std::string CommandFrames::encode(const Command& command) const {
  std::uint16_t number = 0;
  const std::string_view name = command.name;
  const auto [end, problem] = std::from_chars(name.begin(), name.end(), number);
  if (problem != std::errc{} || end != name.end() || command.id > UINT32_MAX) {
    throw Error(Code::internal, "a command frame has a number up to 65535, and a 32-bit id");
  }
  return write_number(number, 2) + write_number(command.id, 4) + static_cast<char>(command.code) +
         command.payload;
}

}  // namespace gyre::net
