#include "support/frame_client.hpp"

#include <nghttp2/nghttp2.h>

namespace gyre::testing {
namespace {

constexpr std::string_view preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
constexpr std::size_t largest_frame = 16'384;

// RFC 7541 5.1 and 5.2.
std::string literal(const std::string& text) {
  if (text.size() < 127) {
    return static_cast<char>(text.size()) + text;
  }
  std::string length = "\x7f";
  std::size_t rest = text.size() - 127;
  for (; rest >= 128; rest >>= 7) {
    length += static_cast<char>(rest | 128);
  }
  return length + static_cast<char>(rest) + text;
}

}  // namespace

std::string h2::word(std::uint32_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16),
          static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string h2::setting(std::uint8_t name, std::uint32_t value) {
  return word(name).substr(2) + word(value);
}

std::string h2::encode(const Fields& fields) {
  std::string block;
  for (const auto& [name, value] : fields) {
    block += '\0' + literal(name) + literal(value);
  }
  return block;
}

h2::Fields h2::head(const std::string& method, const std::string& path, const Fields& more) {
  Fields fields{{":method", method}, {":scheme", "http"}, {":path", path}, {":authority", "test"}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

std::string h2::Frame::bytes() const {
  return word(static_cast<std::uint32_t>(payload.size())).substr(1) + static_cast<char>(type) +
         static_cast<char>(flags) + word(stream) + payload;
}

std::uint32_t h2::Frame::word_at(std::size_t offset) const {
  std::uint32_t number = 0;
  for (std::size_t index = 0; index < 4; ++index) {
    number = (number << 8) | static_cast<unsigned char>(payload.at(offset + index));
  }
  return number;
}

FrameClient::FrameClient(Client client, Accepting /*tag*/) : socket(std::move(client)) {
  nghttp2_hd_inflater* inflater = nullptr;
  nghttp2_hd_inflate_new(&inflater);
  inflater_.reset(inflater, nghttp2_hd_inflate_del);
}

FrameClient::FrameClient(Client client, const std::string& settings)
    : FrameClient(std::move(client), Accepting{}) {
  socket.send(preface);
  send({h2::settings, 0, 0, settings});
  settle();
  send({h2::settings, h2::ack});
}

FrameClient FrameClient::accepting(Client client) {
  FrameClient server(std::move(client), Accepting{});
  server.socket.read(preface.size());
  server.send({h2::settings});
  server.send({h2::settings, h2::ack});
  return server;
}

void FrameClient::send_head(std::uint32_t stream, const h2::Fields& fields, bool is_last) {
  const std::string block = h2::encode(fields);
  for (std::size_t start = 0; start < block.size(); start += largest_frame) {
    const int flags = (start == 0 && is_last ? h2::end_stream : 0) |
                      (start + largest_frame >= block.size() ? h2::end_headers : 0);
    send({start == 0 ? h2::headers : h2::continuation, static_cast<std::uint8_t>(flags), stream,
          block.substr(start, largest_frame)});
  }
}

void FrameClient::send_body(std::uint32_t stream, std::string_view bytes, bool is_last) {
  do {
    const std::string piece(bytes.substr(0, largest_frame));
    bytes.remove_prefix(piece.size());
    send({h2::data, static_cast<std::uint8_t>(is_last && bytes.empty() ? h2::end_stream : 0),
          stream, piece});
  } while (!bytes.empty());
}

h2::Frame FrameClient::read() {
  const h2::Frame head{.payload = socket.read(9)};
  if (head.payload.size() < 9) {
    return {};
  }
  h2::Frame frame{static_cast<std::uint8_t>(head.payload[3]),
                  static_cast<std::uint8_t>(head.payload[4]), head.word_at(5),
                  socket.read(head.word_at(0) >> 8)};
  auto* inflater = static_cast<nghttp2_hd_inflater*>(inflater_.get());
  for (std::string_view rest = frame.payload; frame.type == h2::headers;) {
    nghttp2_nv field{};
    int flags = 0;
    rest.remove_prefix(nghttp2_hd_inflate_hd2(inflater, &field, &flags,
                                              reinterpret_cast<const std::uint8_t*>(rest.data()),
                                              rest.size(), 1));
    if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) {
      nghttp2_hd_inflate_end_headers(inflater);
      break;
    }
    frame.fields[{field.name, field.name + field.namelen}] = {field.value,
                                                              field.value + field.valuelen};
  }
  return frame;
}

h2::Frame FrameClient::read(h2::Type type) {
  h2::Frame frame = read();
  while (frame.type != type && frame.type != h2::none) {
    frame = read();
  }
  return frame;
}

Reply FrameClient::read_reply(std::uint32_t stream) {
  Reply reply;
  for (h2::Frame frame = read(); frame.type != h2::none; frame = read()) {
    if (frame.stream != stream) {
      continue;
    }
    if (frame.type == h2::reset) {
      break;
    }
    frame.fields.merge(reply.headers);
    reply.headers = frame.fields;
    reply.body += frame.type == h2::data ? frame.payload : "";
    if (frame.ends_stream()) {
      reply.status = std::stoi(reply.header(":status"));
      break;
    }
  }
  return reply;
}

// The answer to a ping may overtake other frames, but not those that were due before it was sent.
std::vector<h2::Frame> FrameClient::settle() {
  std::vector<h2::Frame> frames;
  for (int round = 0; round < 2; ++round) {
    send({h2::ping, 0, 0, "settling"});
    for (h2::Frame frame = read(); frame.type != h2::none && frame.payload != "settling";
         frame = read()) {
      frames.push_back(frame);
    }
  }
  return frames;
}

}  // namespace gyre::testing
