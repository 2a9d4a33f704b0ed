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

struct Schemas {
  std::set<const std::string_view*> all;
  /// Made on first use.
  std::optional<Catalogue> catalogue;
};

const Catalogue& catalogue_of(Version& version) {
  auto& [all, catalogue] = version.part<Schemas>();
  if (!catalogue) {
    catalogue.emplace().add(standard_schema);
    for (const std::string_view* schema : all) {
      catalogue->add(*schema);
    }
  }
  return *catalogue;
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

std::string give_file(const Catalogue& catalogue, const Catalogue::File* file) {
  if (file == nullptr) {
    return refusal(StatusCode::not_found, "no file has that");
  }
  std::string files;
  for (const Catalogue::File* each : catalogue.with_imports(*file)) {
    files += wire::bytes(1, each->descriptor);
  }
  return wire::bytes(4, files);
}

std::string give_extensions(const Catalogue& catalogue, std::string_view type) {
  if (catalogue.declaring(type) == nullptr) {
    return refusal(StatusCode::not_found, "there is no such type");
  }
  std::string numbers = wire::bytes(1, type);
  for (const std::uint64_t number : catalogue.extensions_of(type)) {
    numbers += wire::integer(2, number);
  }
  return wire::bytes(5, numbers);
}

std::string give_services(const Version& version) {
  std::string services;
  for (const std::string_view name : services_of(version)) {
    services += wire::bytes(1, wire::bytes(1, name));
  }
  return wire::bytes(6, services);
}

std::string answer(Version& version, const std::vector<wire::Field>& request) {
  const Catalogue& catalogue = catalogue_of(version);
  for (const auto& [number, integer, text] : request) {
    switch (number) {
      case file_by_filename:
        return give_file(catalogue, catalogue.named(text));
      case file_containing_symbol:
        return give_file(catalogue, catalogue.declaring(text));
      case file_containing_extension: {
        const auto asked = wire::read(text).value_or(std::vector<wire::Field>());
        return give_file(catalogue, catalogue.extending(wire::last(asked, 1).bytes,
                                                        wire::last(asked, 2).integer));
      }
      case all_extension_numbers_of_type:
        return give_extensions(catalogue, text);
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
  for (std::string request; co_await call.read_next(wire::incoming(request));) {
    const std::vector<wire::Field> fields = *wire::read(request);
    call.write(wire::outgoing(wire::bytes(1, wire::last(fields, 1).bytes) +
                              wire::bytes(2, request) + answer(*call.route().cmd.version, fields)));
    co_await call.until_drained();
  }
  call.reply_done();
}

}  // namespace

void detail::note_schema(Version& version, const std::string_view* schema) {
  version.part<Schemas>().all.insert(schema);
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
