// Binds "a=1&b=2", from a query or from a form's body, to an input struct.
#pragma once

#include <gyre/reflect/binder.hpp>

namespace gyre::http {

inline constexpr std::string_view form_type = "application/x-www-form-urlencoded";

void bind_query(reflect::Binder& binder, std::string_view query);

/// A browser sends every input of a form, so an empty one counts as absent unless it is for text.
void bind_form(reflect::Binder& binder, const reflect::Type& record, std::string_view form);

}  // namespace gyre::http
