#include "http/form.hpp"

#include "http/syntax.hpp"
#include "net/percent.hpp"
#include "reflect/reader.hpp"

namespace gyre::http {
namespace {

template <class Visit>
void for_each_pair(std::string_view pairs, Visit visit) {
  std::string name_scratch;
  std::string value_scratch;
  while (!pairs.empty()) {
    std::string_view pair = take_until(pairs, '&');
    std::string_view name =
        net::percent_decode(take_until(pair, '='), net::Plus::is_space, name_scratch);
    if (name.ends_with("[]")) {
      name.remove_suffix(2);
    }
    visit(name, net::percent_decode(pair, net::Plus::is_space, value_scratch));
  }
}

bool is_for_text(const reflect::Type& record, std::string_view name) {
  const auto fields = record.fields();
  const auto field = std::ranges::find(fields, name, &reflect::Field::name);
  if (field == fields.end()) {
    return false;
  }
  const reflect::Kind kind = reflect::innermost(*field->type).kind;
  return kind == reflect::Kind::string || kind == reflect::Kind::secret;
}

}  // namespace

void bind_query(reflect::Binder& binder, std::string_view query) {
  for_each_pair(query, [&](auto name, auto value) { binder.set_text(name, value); });
}

void bind_form(reflect::Binder& binder, const reflect::Type& record, std::string_view form) {
  for_each_pair(form, [&](std::string_view name, std::string_view value) {
    if (!value.empty() || is_for_text(record, name)) {
      binder.set_text(name, value);
    }
  });
}

}  // namespace gyre::http
