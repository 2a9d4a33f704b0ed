// What only some requests have. It is made on first use, so that the others do not pay for it.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gyre/core/erased.hpp>
#include <gyre/core/pool.hpp>

#include "http/access_record.hpp"
#include "http/body_inflater.hpp"
#include "http/reply_packer.hpp"
#include "http/response_encoder.hpp"

namespace gyre::http {

struct Extras : pool::Allocated {
  /// Writes the access record, if there is one.
  ~Extras();
  /// Throws if the header is malformed, or too late.
  void add_header(std::string_view name, std::string_view value);
  void remove_header(std::string_view name);
  /// Adds a header that is known to be well formed, unless it is empty or there is one already.
  void suggest_header(std::string_view name, std::string value);

  /// The head with `headers` added, valid as long as this object. The reply then counts as begun,
  /// and `packer` is left only if the body has to go through it.
  ReplyHead begin_reply(const ReplyHead& head, std::uint64_t body_size);
  static constexpr std::uint64_t unknown_size = UINT64_MAX;
  bool has_replied() const { return status != 0; }

  std::vector<Header> headers;
  /// What the guards have yielded, by the address of its type's name.
  std::vector<std::pair<const std::string_view*, Erased>> guarded;
  std::string request_id;
  std::string trace_state;
  /// Whether the route's Cors names the request's origin.
  bool is_origin_allowed = false;
  int status = 0;
  bool is_streaming = false;
  /// Of a streamed reply. One to HEAD has none.
  bool has_body = false;
  std::optional<int> grpc_status;

  /// The piece of a streamed body that the Cmd is looking at.
  Buffer body_piece;
  /// Why a streamed body cannot go on, if the status is set.
  int body_failure_status = 0;
  std::string body_failure;
  std::optional<BodyInflater> inflater;
  Erased multipart_reader;

  std::optional<ReplyPacker> packer;
  /// A whole reply that has yet to be compressed, off the loop. Its headers are `headers`.
  std::optional<Response> postponed;
  std::optional<AccessRecord> access;
  std::uint64_t reply_size = 0;
};

}  // namespace gyre::http
