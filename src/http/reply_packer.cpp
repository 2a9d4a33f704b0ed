#include "http/reply_packer.hpp"

#include <charconv>

#include <gyre/core/offload.hpp>
#include <gyre/http/compression.hpp>

#include "http/http_exchange.hpp"
#include "http/syntax.hpp"
#include "net/compression.hpp"

namespace gyre::http {
namespace {

// RFC 9110 12.5.3.
double weight_of(std::string_view coding, std::string_view accepted) {
  double for_others = 0;
  while (!accepted.empty()) {
    std::string_view entry = take_until(accepted, ',');
    const std::string_view name = trim(take_until(entry, ';'));
    double weight = 1;
    if (equals_ignoring_case(trim(take_until(entry, '=')), "q")) {
      entry = trim(entry);
      std::from_chars(entry.begin(), entry.end(), weight);
    }
    if (equals_ignoring_case(name, coding)) {
      return weight;
    }
    for_others = name == "*" ? weight : for_others;
  }
  return for_others;
}

// An event stream is left alone: there may be very many, and each would hold a compressor.
bool is_compressible(std::string_view type) {
  return (type.starts_with("text/") && type != "text/event-stream") || type.ends_with("json") ||
         type.ends_with("xml") || type.ends_with("javascript") || type == "application/wasm";
}

bool forbids_packing(const Header& header) {
  return equals_ignoring_case(header.name, "content-encoding") ||
         equals_ignoring_case(header.name, "content-range") ||
         (equals_ignoring_case(header.name, "cache-control") &&
          header.value.contains("no-transform"));
}

}  // namespace

void Compression::operator()(Request request) const {
  Extras& extras = HttpExchange::of(request).extras();
  extras.add_header("Vary", "Accept-Encoding");
  extras.packer = ReplyPacker::negotiate(request.header("accept-encoding").value_or(""), min_size);
}

std::optional<ReplyPacker> ReplyPacker::negotiate(std::string_view accepted, std::size_t min_size) {
  const double zstd = weight_of("zstd", accepted);
  const double gzip = weight_of("gzip", accepted);
  if (zstd > 0 || gzip > 0) {
    // A client that says only "*" may never have heard of zstd.
    const bool is_zstd = zstd >= gzip && (accepted.contains("zstd") || gzip <= 0);
    return ReplyPacker(is_zstd, min_size);
  }
  return std::nullopt;
}

bool ReplyPacker::suits(const ReplyHead& head, std::uint64_t body_size) const {
  const bool has_body = head.status != 204 && head.status != 205 && head.status != 304;
  return has_body && body_size >= min_size_ && is_compressible(media_type(head.content_type)) &&
         std::ranges::none_of(head.headers, forbids_packing);
}

// A strong validator promises the very same bytes (RFC 9110 8.8.1).
void ReplyPacker::label(std::vector<Header>& headers) const {
  for (auto& [name, value] : headers) {
    if (equals_ignoring_case(name, "etag") && value.starts_with('"')) {
      value.insert(0, "W/");
    }
  }
  headers.emplace_back("Content-Encoding", is_zstd_ ? "zstd" : "gzip");
}

std::string ReplyPacker::pack_whole(std::string_view body) const {
  return is_zstd_ ? net::zstd_deflate(body) : net::gzip_deflate(body);
}

Step<std::string> ReplyPacker::pack_off_loop(std::string body) {
  const auto plain = std::make_shared<const std::string>(std::move(body));
  try {
    co_return co_await offload(
        [plain, packer = ReplyPacker(is_zstd_, min_size_)] { return packer.pack_whole(*plain); });
  } catch (const Error& error) {
    if (error.code() != Code::overloaded) {
      throw;
    }
  }
  std::string packed;
  for (std::size_t offset = 0; offset < plain->size(); offset += most_on_loop) {
    packed += pack_piece(std::string_view(*plain).substr(offset, most_on_loop));
    co_await yield();
  }
  packed += finish();
  co_return packed;
}

std::string_view ReplyPacker::pack_piece(std::string_view piece) {
  return piece.empty() ? piece : pack(piece, false);
}

std::string_view ReplyPacker::finish() {
  return pack({}, true);
}

std::string_view ReplyPacker::pack(std::string_view piece, bool is_last) {
  if (!deflater_) {
    deflater_ = is_zstd_ ? net::Deflater::zstd() : net::Deflater::gzip();
  }
  packed_.clear();
  deflater_->deflate(piece, packed_, is_last);
  return packed_;
}

}  // namespace gyre::http
