#include "http/transfer.hpp"

#include <fmt/core.h>

#include "http/header_lines.hpp"

namespace gyre::http {
namespace {

constexpr std::size_t inflated_piece = std::size_t{64} * 1024;
/// Beyond `max_body`, how many bytes a streamed reply may inflate to for each one that is sent.
constexpr std::uint64_t most_inflation = 200;

}  // namespace

bool is_safe(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE";
}

bool can_be_repeated(const ClientRequest& request) {
  const std::string_view method = request.method;
  return !request.source &&
         request.is_safe.value_or(is_safe(method) || method == "PUT" || method == "DELETE");
}

Transfer::Transfer(const ClientOptions& options, std::shared_ptr<Origin> origin,
                   const Errand& errand)
    : options_(options),
      origin_(std::move(origin)),
      is_safe_(is_safe(errand.request.method)),
      is_streamed_(errand.is_streamed) {
  const std::string_view path = without_query(errand.location.target);
  label_.reserve(errand.request.method.size() + 1 + errand.location.origin.size() + path.size());
  label_.append(errand.request.method).append(" ").append(errand.location.origin).append(path);
}

void Transfer::count_piece(const ClientRequest& request, std::size_t size) {
  source_size_ += size;
  if (request.source_size &&
      (size == 0 ? source_size_ < *request.source_size : source_size_ > *request.source_size)) {
    throw Error(Code::internal, fmt::format("{}: its source gave {} bytes, but source_size is {}",
                                            label_, source_size_, *request.source_size));
  }
}

void Transfer::accept_head(const Errand& errand, ClientHead& head, std::string_view fields,
                           bool is_last) {
  const Location& location = errand.location;
  head.url_size_ = location.origin.size() + location.target.size();
  head.text_.reserve(head.url_size_ + fields.size());
  head.text_.assign(location.origin).append(location.target).append(fields);
  stage_ = Stage::body;
  // Whoever chooses the codings gets the bytes as they were sent.
  if (!is_last && options_.compression && !has_header(errand.request.headers, "accept-encoding")) {
    choose_inflater(find_header(fields, "content-encoding").value_or(""));
  }
}

void Transfer::choose_inflater(std::string_view coding) {
  if (equals_ignoring_case(coding, "gzip") || equals_ignoring_case(coding, "x-gzip")) {
    inflater_ = net::Inflater::gzip();
  } else if (equals_ignoring_case(coding, "zstd")) {
    inflater_ = net::Inflater::zstd();
  } else if (!coding.empty() && !equals_ignoring_case(coding, "identity")) {
    fail("the reply has the unsupported Content-Encoding " + reflect::quote(coding));
  }
}

void Transfer::skip_body() {
  if (stage_ == Stage::body) {
    packed_.clear();
    take_wire(packed_);
  }
}

void Transfer::inflate(std::string& out) {
  const std::size_t before = out.size();
  while (true) {
    if (!inflater_->inflate(packed_rest_, out, inflated_piece)) {
      fail("the reply's compressed body is damaged");
    }
    if (out.size() > before) {
      return;
    }
    if (stage_ == Stage::inflating) {
      if (!inflater_->is_at_boundary()) {
        fail("the reply's compressed body is cut short");
      }
      stage_ = Stage::ended;
      return;
    }
    packed_.clear();
    wire_size_ += take_wire(packed_);
    packed_rest_ = packed_;
    if (packed_.empty() && stage_ == Stage::body) {
      return;
    }
  }
}

bool Transfer::take_body(std::string& out) {
  if (has_ended()) {
    return true;
  }
  const std::size_t before = out.size();
  if (inflater_) {
    inflate(out);
  } else {
    wire_size_ += take_wire(out);
  }
  plain_size_ += out.size() - before;
  const std::uint64_t most = options_.max_body.bytes;
  if (!is_streamed_ && std::max(plain_size_, wire_size_) > most) {
    fail(fmt::format("the reply is longer than max_body, {} bytes", most));
  }
  if (plain_size_ > most && (plain_size_ - most) / most_inflation > wire_size_) {
    fail(fmt::format("the reply inflates more than {} times, beyond max_body", most_inflation));
  }
  return has_ended();
}

Step<> Transfer::read_some(std::string& out) {
  const std::size_t before = out.size();
  while (!take_body(out) && out.size() == before) {
    co_await gyre::detail::at_once(await_body());
  }
}

void Transfer::fail(std::string_view problem) {
  verdict_ = net::Verdict::answered;
  lose(problem);
}

void Transfer::lose(std::string_view problem) const {
  const bool is_harmless = is_safe_ || verdict_ == net::Verdict::unsent;
  throw Error(is_harmless ? Code::unavailable : Code::outcome_unknown,
              fmt::format("{}: {}", label_, problem));
}

void Transfer::give_up_waiting() const {
  throw Error(Code::deadline_exceeded,
              fmt::format("{}: the server was silent for {}", label_, to_text(options_.timeout)));
}

}  // namespace gyre::http
