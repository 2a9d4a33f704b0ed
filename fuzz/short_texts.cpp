// The parsers of addresses, URLs, headers' values, queries and tokens. The last byte chooses one.

#include <array>
#include <span>

#include <gyre/net/address.hpp>
#include <gyre/reflect/binder.hpp>
#include <gyre/reflect/json.hpp>

#include "app/topic_plan.hpp"
#include "http/date.hpp"
#include "http/deflate.hpp"
#include "http/envelope.hpp"
#include "http/form.hpp"
#include "http/forwarded.hpp"
#include "http/jwt_token.hpp"
#include "http/location.hpp"
#include "http/reply_packer.hpp"
#include "http/selection.hpp"
#include "net/url.hpp"
#include "observe/trace_headers.hpp"
#include "reflect/base64.hpp"
#include "trial.hpp"

namespace gyre::fuzz {

struct Query {
  std::string text = "none";
  std::optional<std::int8_t> small;
  double real = 0;
  bool flag = false;
  Duration span{0};
  std::vector<unsigned> list = {};
};

namespace {

void try_addresses(std::string_view text) {
  refusal_of([&] {
    const auto address = net::Address::parse(text);
    require(net::Address::parse(address.to_string()) == address, "an address is read back");
  });
  refusal_of([&] { net::Network::parse(text).contains(net::Address()); });
  net::HostAndPort::parse(text);
}

void check(const std::optional<http::Location>& location) {
  if (location) {
    require(location->target.starts_with('/'), "a target is a path");
    require((location->origin + location->target).find_first_of(std::string_view("\r\n \0", 4)) ==
                std::string::npos,
            "a redirect cannot end a request's line");
  }
}

void try_url(std::string_view text) {
  if (const auto url = net::Url::parse(text)) {
    refusal_of([&] { url->endpoints(80); });
    url->parameters();
    http::Location::from(*url);
  }
  check(http::Location{"https://example.com", "/a/b?c"}.resolve(text));
}

void try_date(std::string_view text) {
  if (const auto time = http::parse_date(text)) {
    require(http::parse_date(http::format_date(*time)) == time, "a date is read back");
  }
}

void try_conditions(std::string_view text) {
  const http::Representation file{1000, R"("tag")", 1'700'000'000};
  for (const char* name : {"Range", "If-Match", "If-None-Match", "If-Range"}) {
    const std::array<http::HeaderView, 2> headers{{{name, text}, {"Range", "bytes=1-"}}};
    for (const std::size_t count : {1, 2}) {
      const auto part = http::select_bytes(file, "GET", std::span(headers).first(count));
      require(part.offset <= file.size && part.size <= file.size - part.offset,
              "a range is within its file");
    }
  }
}

void try_lists(std::string_view text) {
  const std::array<http::HeaderView, 1> headers{{{"X-Forwarded-For", text}}};
  const std::array proxies{net::Network::parse("127.0.0.0/8")};
  http::forwarded_client(net::Address(), headers, proxies);
  http::ReplyPacker::negotiate(text, 0);
  http::DeflateTerms::parse(text, true);
  http::DeflateTerms::parse(text, false);
}

void try_query(std::string_view text) {
  refusal_of([&] {
    Query query;
    reflect::Binder binder(reflect::type_of<Query>(), &query);
    http::bind_form(binder, reflect::type_of<Query>(), text);
    binder.finish();
    to_json(query);
  });
}

void try_trace(std::string_view text) {
  if (const auto context = trace::read_headers(text, text)) {
    require(trace::write_traceparent(*context).substr(2, 33) == text.substr(text.find('-'), 33),
            "a trace keeps its id");
  }
}

void try_cursor(std::string_view text) {
  if (const auto cursor = Cursor::parse(text)) {
    const auto again = Cursor::parse(cursor->to_text());
    require(again && again->epoch == cursor->epoch && again->number == cursor->number,
            "a cursor is read back");
  }
}

void try_token(std::string_view text) {
  const auto read = [](const std::string& token) {
    refusal_of([&] { http::JwtToken(token).check_claims({}); });
  };
  std::string encoded = reflect::encode_base64(text);
  require(reflect::decode_base64(encoded) == text, "base64 is read back");
  reflect::decode_base64(text);
  read(std::string(text));
  // As its head, and as its claims after {"alg":"HS256"}.
  std::erase(encoded, '=');
  read(encoded + ".e30.AAAA");
  read("eyJhbGciOiJIUzI1NiJ9." + encoded + ".AAAA");
}

void try_envelope(std::string_view text) {
  refusal_of([&] { http::Envelope().read(text); });
}

}  // namespace

void run_trial(FuzzedDataProvider& input) {
  const auto parse =
      input.PickValueInArray({try_addresses, try_url, try_date, try_conditions, try_lists,
                              try_query, try_trace, try_cursor, try_token, try_envelope});
  const std::vector<char> bytes = input.ConsumeRemainingBytes<char>();
  parse({bytes.data(), bytes.size()});
}

}  // namespace gyre::fuzz
