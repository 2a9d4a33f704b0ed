#include <fmt/core.h>

#include <gyre/http/multipart.hpp>

#include "http/http_exchange.hpp"
#include "http/multipart_decoder.hpp"

namespace gyre::http {

/// Feeds the decoder from the request's body, and holds each event until it is taken.
class MultipartReader {
 public:
  explicit MultipartReader(HttpExchange& exchange)
      : exchange_(exchange), decoder_(exchange.header("content-type").value_or("")) {}

  Step<std::optional<Part>> next() {
    while (co_await peek() == Kind::data) {
      event_ = nullptr;
    }
    if (event_->kind == Kind::part) {
      name_ = event_->part.name;
      co_return std::exchange(event_, nullptr)->part;
    }
    // What follows the last boundary is read too, so that the connection can be used again.
    while (!(co_await exchange_.read_body()).empty()) {
    }
    co_return std::nullopt;
  }

  Step<std::string_view> read() {
    if (co_await peek() != Kind::data) {
      co_return std::string_view();
    }
    co_return std::exchange(event_, nullptr)->bytes;
  }

  Step<std::string> read_all(std::size_t max_size) {
    std::string all;
    for (auto piece = co_await read(); !piece.empty(); piece = co_await read()) {
      if (all.size() + piece.size() > max_size) {
        throw Error(Code::too_large, fmt::format("a part is larger than {} bytes", max_size),
                    name_);
      }
      all += piece;
    }
    co_return all;
  }

 private:
  using Kind = MultipartEvent::Kind;

  Step<Kind> peek() {
    while (event_ == nullptr) {
      unread_.consume(std::exchange(used_, 0));
      const auto decoded = decoder_.decode({unread_.data(), unread_.size()});
      used_ = decoded.used;
      event_ = decoded.message;
      if (event_ == nullptr) {
        const std::string_view piece = co_await exchange_.read_body();
        if (piece.empty()) {
          throw Error(Code::invalid_argument, "the form ends before its closing boundary");
        }
        unread_.consume(std::exchange(used_, 0));
        unread_.append(piece);
      }
    }
    if (event_->kind == Kind::refusal) {
      throw Error(Code::invalid_argument, std::string(event_->bytes));
    }
    co_return event_->kind;
  }

  HttpExchange& exchange_;
  MultipartDecoder decoder_;
  Buffer unread_;
  /// The start of `unread_`, which the last event may point into.
  std::size_t used_ = 0;
  const MultipartEvent* event_ = nullptr;
  std::string name_;
};

Multipart Multipart::from(Exchange& exchange) {
  HttpExchange& http = HttpExchange::of(exchange);
  Erased& reader = http.extras().multipart_reader;
  if (!reader) {
    reader = Erased(new MultipartReader(http));
    http.check_form_origin();
  }
  return Multipart(*static_cast<MultipartReader*>(reader.get()));
}

Step<std::optional<Part>> Multipart::next() const {
  return reader_->next();
}

Step<std::string_view> Multipart::read() const {
  return reader_->read();
}

Step<std::string> Multipart::read_all(std::size_t max_size) const {
  return reader_->read_all(max_size);
}

}  // namespace gyre::http
