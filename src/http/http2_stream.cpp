#include "http/http2_stream.hpp"

#include <fmt/core.h>

#include <charconv>

#include "http/fields.hpp"
#include "http/header_lines.hpp"
#include "http/limits.hpp"
#include "http/multiplexer.hpp"

namespace gyre::http {

// nghttp2 has checked each name and value, and that the pseudo-fields come first.
void Http2Stream::take_field(std::string_view name, std::string_view value,
                             std::size_t most_bytes) {
  // RFC 9113 6.5.2.
  constexpr std::size_t overhead = 32;
  if (!name.starts_with(':') && name != "cookie") {
    ++field_count_;
  }
  const std::size_t bytes = field_bytes_ + name.size() + value.size() + overhead;
  if (bytes > most_bytes || field_count_ > Limits::max_header_count) [[unlikely]] {
    is_head_too_large_ = true;
    return;
  }
  field_bytes_ = static_cast<std::uint32_t>(bytes);
  if (has_head_) {
    append_header(trailers_, name, value);
  } else if (name.starts_with(':')) {
    take_pseudo_field(name, value);
  } else if (name == "cookie") {
    // RFC 9113 8.2.3.
    cookies_.append(cookies_.empty() ? "" : "; ");
    cookies_.append(value);
  } else if (name != "host" || authority_.size == 0) {
    append_header(head_, name, value);
    if (name == "content-length") {
      std::from_chars(value.begin(), value.end(), content_length_);
    } else if (name == "content-type") {
      const auto size = static_cast<std::uint32_t>(value.size());
      content_type_ = {static_cast<std::uint32_t>(head_.size()) - size - 2, size};
    }
    has_content_encoding_ |= name == "content-encoding";
    has_traceparent_ |= name == "traceparent";
    expects_continue_ |= name == "expect" && equals_ignoring_case(value, "100-continue");
  }
}

void Http2Stream::take_pseudo_field(std::string_view name, std::string_view value) {
  const Slice slice{lines_start_, static_cast<std::uint32_t>(value.size())};
  if (name == ":method") {
    method_ = slice;
  } else if (name == ":path") {
    target_ = slice;
  } else if (name == ":authority") {
    authority_ = slice;
  } else {
    if (name == ":status") {
      std::from_chars(value.begin(), value.end(), status_);
    }
    return;
  }
  head_.append(value);
  lines_start_ += slice.size;
}

void Http2Stream::end_fields() {
  field_bytes_ = field_count_ = 0;
  if (status_ >= 100 && status_ < 200) {
    head_.clear();
    content_type_ = {};
    has_content_encoding_ = false;
  } else if (!std::exchange(has_head_, true)) {
    if (authority_.size > 0) {
      // The room is made first, so that the value does not move while it is copied.
      head_.prepare(sizeof "host: \r\n" + authority_.size);
      append_header(head_, "host", view(authority_));
    }
    if (!cookies_.empty()) {
      append_header(head_, "cookie", std::exchange(cookies_, {}).view());
    }
  }
}

Head Http2Stream::request_head() const {
  std::string_view query = view(target_);
  const std::string_view path = take_until(query, '?');
  return {.method = view(method_),
          .path = path,
          .query = query,
          .fields = fields(),
          .content_length = content_length_,
          .expects_continue = expects_continue_ && !has_input_ended_,
          .has_content_encoding = has_content_encoding_,
          .has_traceparent = has_traceparent_};
}

void Http2Stream::grant() {
  if (ungranted_ > 0 && !has_input_ended_ && !is_closed() && multiplexer_->may_gather(*this)) {
    nghttp2_session_consume_stream(multiplexer_->session(), id_, std::exchange(ungranted_, 0));
    multiplexer_->schedule();
  }
}

void Http2Stream::send_interim(const Fields& fields) {
  if (!is_closed()) {
    nghttp2_submit_headers(multiplexer_->session(), NGHTTP2_FLAG_NONE, id_, nullptr, fields.data(),
                           fields.size(), nullptr);
    multiplexer_->schedule();
  }
}

void Http2Stream::respond(const Fields& fields, bool has_body) {
  has_output_ended_ = !has_body;
  if (!is_closed()) {
    const nghttp2_data_provider body = Multiplexer::provider_for(*this);
    nghttp2_submit_response(multiplexer_->session(), id_, fields.data(), fields.size(),
                            has_body ? &body : nullptr);
    multiplexer_->schedule();
  }
}

Buffer& Http2Stream::output() {
  if (is_closed()) {
    output_.clear();
  } else if (output_.empty()) {
    last_progress_ = multiplexer_->loop().now();
    resume();
  }
  return output_;
}

void Http2Stream::end_output(Buffer trailers) {
  if (!std::exchange(has_output_ended_, true) && !is_closed()) {
    own_trailers_ = std::move(trailers);
    resume();
  }
}

void Http2Stream::resume() {
  if (std::exchange(is_deferred_, false)) {
    nghttp2_session_resume_data(multiplexer_->session(), id_);
    multiplexer_->schedule();
  }
}

void Http2Stream::consume(std::size_t size) {
  if (lent_.empty()) {
    output_.consume(size);
  } else {
    lent_.remove_prefix(size);
  }
}

void Http2Stream::reset(std::uint32_t code) {
  if (!is_closed() && !std::exchange(is_reset_, true)) {
    nghttp2_submit_rst_stream(multiplexer_->session(), NGHTTP2_FLAG_NONE, id_, code);
    multiplexer_->schedule();
  }
}

void Http2Stream::cancel() {
  reset(NGHTTP2_CANCEL);
}

void Http2Stream::refuse() {
  reset(NGHTTP2_REFUSED_STREAM);
}

void Http2Stream::release() {
  if (is_closed()) {
    delete this;
    return;
  }
  holder_ = Holder::gone;
  observer_ = nullptr;
  input_.clear();
  if (!multiplexer_->is_server()) {
    // What is cut short must not look whole.
    has_output_ended_ = false;
    lent_ = {};
    cancel();
  } else if (!has_output_ended_) {
    reset(NGHTTP2_INTERNAL_ERROR);
  } else {
    grant();
  }
}

bool Http2Stream::was_refused() const {
  return is_closed() && !has_head_ && (reset_code_ == NGHTTP2_REFUSED_STREAM || !has_sent_head_);
}

std::string Http2Stream::loss() const {
  return reset_code_
             ? fmt::format("the stream was reset with {}", nghttp2_http2_strerror(*reset_code_))
             : "the connection was lost";
}

net::Connection* Http2Stream::connection() const {
  return is_closed() ? nullptr : &multiplexer_->connection();
}

}  // namespace gyre::http
