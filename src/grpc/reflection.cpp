// The standard service grpc.reflection.v1.ServerReflection, and its forerunner v1alpha, which has
// the same messages.

#include <fmt/core.h>

#include "grpc/catalogue.hpp"
#include "grpc/health.hpp"
#include "grpc/server_call.hpp"
#include "grpc/standard_schema.hpp"
#include "grpc/wire.hpp"

namespace gyre {
namespace grpc {
namespace {

// One for each module's files, since two modules may give different files the same name.
struct Schemas {
  std::vector<const std::string_view*> all;
  /// Made on first use.
  std::deque<Catalogue> catalogues;
};

const std::deque<Catalogue>& catalogues_of(Version& version) {
  auto& [all, catalogues] = version.part<Schemas>();
  if (catalogues.empty()) {
    for (const std::string_view* schema : all) {
      catalogues.emplace_back(*schema);
    }
    catalogues.emplace_back(standard_schema);
  }
  return catalogues;
}

enum Question {
  file_by_filename = 3,
  file_containing_symbol = 4,
  file_containing_extension = 5,
  all_extension_numbers_of_type = 6,
  list_services = 7,
};

std::string refusal(StatusCode code, std::string_view message) {
  return wire::bytes(7, wire::integer(1, std::to_underlying(code)) + wire::bytes(2, message));
}

template <class Find>
std::string give_file(Version& version, Find find) {
  for (const Catalogue& catalogue : catalogues_of(version)) {
    if (const Catalogue::File* file = find(catalogue)) {
      std::string files;
      for (const Catalogue::File* each : catalogue.with_imports(*file)) {
        files += wire::bytes(1, each->descriptor);
      }
      return wire::bytes(4, files);
    }
  }
  return refusal(StatusCode::not_found, "no file has that");
}

std::string give_extensions(Version& version, std::string_view type) {
  for (const Catalogue& catalogue : catalogues_of(version)) {
    if (catalogue.declaring(type) != nullptr) {
      std::string numbers = wire::bytes(1, type);
      for (const std::uint64_t number : catalogue.extensions_of(type)) {
        numbers += wire::integer(2, number);
      }
      return wire::bytes(5, numbers);
    }
  }
  return refusal(StatusCode::not_found, "there is no such type");
}

std::string give_services(const Version& version) {
  std::string services;
  for (const std::string_view name : services_of(version)) {
    services += wire::bytes(1, wire::bytes(1, name));
  }
  return wire::bytes(6, services);
}

std::string answer(Version& version, const std::vector<wire::Field>& request) {
  for (const wire::Field& field : request) {
    const std::string_view text = field.bytes;
    switch (field.number) {
      case file_by_filename:
        return give_file(version, [&](const Catalogue& each) { return each.named(text); });
      case file_containing_symbol:
        return give_file(version, [&](const Catalogue& each) { return each.declaring(text); });
      case file_containing_extension: {
        const auto asked = wire::read(text).value_or(std::vector<wire::Field>());
        return give_file(version, [&](const Catalogue& each) {
          return each.extending(wire::last(asked, 1).bytes, wire::last(asked, 2).integer);
        });
      }
      case all_extension_numbers_of_type:
        return give_extensions(version, text);
      case list_services:
        return give_services(version);
      default:
        break;
    }
  }
  return refusal(StatusCode::unimplemented, "the request asks nothing that is known");
}

Step<> reflect(void* /*callable*/, Exchange& exchange) {
  ServerCall& call = ServerCall::of(exchange);
  for (std::string request; co_await call.read_next(wire::incoming(request), true);) {
    const std::vector<wire::Field> fields = *wire::read(request);
    call.write(wire::outgoing(wire::bytes(1, wire::last(fields, 1).bytes) +
                              wire::bytes(2, request) + answer(*call.route().cmd.version, fields)));
    co_await call.until_drained();
  }
  call.reply_done();
}

}  // namespace

void detail::note_schema(Version& version, const std::string_view* schema) {
  std::vector<const std::string_view*>& all = version.part<Schemas>().all;
  if (std::ranges::find(all, schema) == all.end()) {
    all.push_back(schema);
  }
}

}  // namespace grpc

void http::Group::rpc_reflection() const {
  constexpr std::size_t longest_question = 4096;
  for (const char* edition : {"v1", "v1alpha"}) {
    Cmd cmd =
        place_rpc(fmt::format("/grpc.reflection.{}.ServerReflection/ServerReflectionInfo", edition),
                  {.max_body = longest_question});
    cmd.needs = needs_body_stream | needs_reply_stream;
    cmd.start = grpc::reflect;
    version_->add_cmd(std::move(cmd), {});
  }
}

void App::rpc_reflection() {
  group().rpc_reflection();
}

}  // namespace gyre
