#include <algorithm>
#include <atomic>
#include <set>

#include <gyre/reflect/validate.hpp>

#include "reflect/bounds.hpp"
#include "reflect/plain.hpp"
#include "reflect/trail.hpp"

namespace gyre::reflect {
namespace {

constexpr std::size_t most_faults = 100;

bool reaches_rules(const Type& type, std::set<const Type*>& seen) {
  if (type.is_scalar() || !seen.insert(&type).second) {
    return false;
  }
  return type.constrain != nullptr ||
         (type.element != nullptr && reaches_rules(*type.element, seen)) ||
         std::ranges::any_of(type.fields(),
                             [&](const Field& field) { return reaches_rules(*field.type, seen); });
}

// So that an input without rules costs one load, however large it is.
bool holds_rules(const Type& type) {
  if (type.kind != Kind::record) {
    return !type.is_scalar() && ((type.element != nullptr && holds_rules(*type.element)) ||
                                 std::ranges::any_of(type.fields(), [](const Field& field) {
                                   return holds_rules(*field.type);
                                 }));
  }
  const std::atomic_ref known(type.required->holds_rules);
  if (known.load(std::memory_order_relaxed) == Known::unknown) [[unlikely]] {
    std::set<const Type*> seen;
    known.store(reaches_rules(type, seen) ? Known::yes : Known::no, std::memory_order_relaxed);
  }
  return known.load(std::memory_order_relaxed) == Known::yes;
}

/// Calls `visit(element, trail)` for what a container or an optional holds.
template <class Visit>
void visit_elements(const Type& type, const void* container, const Trail& trail,
                    const Visit& visit) {
  std::size_t index = 0;
  for_each_element(type, container, [&](const void* key, const void* element) {
    if (key != nullptr) {
      Buffer name;
      write_plain(*type.key, key, name);
      visit(element, trail.member(name.view()));
    } else {
      visit(element, type.kind == Kind::optional ? trail : trail.element(index++));
    }
  });
}

long double measure_of(const Type& type, const void* value) {
  if (is_string(type)) {
    const auto starts_code_point = [](char byte) { return (byte & 0xc0) != 0x80; };
    return std::ranges::count_if(load_string(type, value), starts_code_point);
  }
  if (!type.is_scalar()) {
    return type.extent(value).count;
  }
  return type.kind == Kind::floating ? load_floating(type, value)
                                     : static_cast<long double>(load_integer(type, value));
}

// The value is never quoted, since it may be a password.
std::string describe_bounds(const Type& type, const Rule& rule) {
  const bool is_range = rule.measure == Rule::Measure::range;
  const bool has_most = has_upper_bound(type, rule);
  const std::string least = spell_bound(type, rule.least);
  const std::string most = has_most ? spell_bound(type, rule.most) : "";
  const std::string amount = !has_most                 ? "at least " + least
                             : rule.least == rule.most ? least
                             : rule.least == 0 && !is_range
                                 ? "at most " + most
                                 : fmt::format("from {} to {}", least, most);
  if (is_range) {
    return "must be " + amount;
  }
  return fmt::format("must have {} {}{}", amount, is_string(type) ? "character" : "element",
                     (has_most ? rule.most : rule.least) == 1 ? "" : "s");
}

bool passes(const Rule& rule, const void* subject) {
  bool is_good = false;
  (*rule.check)(subject, &is_good);
  return is_good;
}

class Inspection {
 public:
  void inspect(const Type& type, const void* value, const Trail& trail) {
    if (is_full() || !holds_rules(type)) {
      return;
    }
    if (type.constrain != nullptr) {
      type.constrain([&](const Rule& rule) { apply_to_field(rule, type, value, trail); });
    }
    if (type.kind == Kind::converted) {
      type.save(value, [&](const void* /*key*/, const void* saved) {
        inspect(*type.element, saved, trail);
      });
    } else if (type.extent != nullptr) {
      visit_elements(type, value, trail, [&](const void* element, const Trail& inner) {
        inspect(*type.element, element, inner);
      });
    }
    std::size_t index = 0;
    for (const Field& field : type.fields()) {
      inspect(*field.type, field.in(value),
              type.kind == Kind::tuple ? trail.element(index++) : trail.member(field.name));
    }
  }

  std::vector<FieldFault> faults;

 private:
  bool is_full() const { return faults.size() == most_faults; }

  bool has_fault(const Trail& trail) const {
    return !faults.empty() && std::ranges::count(faults, trail.spell(), &FieldFault::field) > 0;
  }

  void apply_to_field(const Rule& rule, const Type& record, const void* object,
                      const Trail& trail) {
    const Field& field = *std::ranges::find(record.fields(), rule.offset, &Field::offset);
    const Trail inner = trail.member(field.name);
    if (rule.measure == Rule::Measure::record_check) {
      check(rule, object, inner);
    } else {
      apply(rule, rule.depth, *field.type, field.in(object), inner);
    }
  }

  void apply(const Rule& rule, unsigned depth, const Type& type, const void* value,
             const Trail& trail) {
    if (is_full()) {
      return;
    }
    if (const bool is_optional = type.kind == Kind::optional; is_optional || depth > 0) {
      visit_elements(type, value, trail, [&](const void* element, const Trail& inner) {
        apply(rule, is_optional ? depth : depth - 1, *type.element, element, inner);
      });
    } else if (rule.check != nullptr) {
      check(rule, value, trail);
    } else if (const long double measure = measure_of(type, value);
               !(measure >= rule.least && measure <= rule.most) && !has_fault(trail)) {
      faults.push_back({trail.spell(), describe_bounds(type, rule)});
    }
  }

  // A check may rely on the field's earlier rules, such as a length above 0.
  void check(const Rule& rule, const void* subject, const Trail& trail) {
    if (!is_full() && !has_fault(trail) && !passes(rule, subject)) {
      faults.push_back({trail.spell(), std::string(rule.problem)});
    }
  }
};

}  // namespace

void validate(const Type& type, const void* value) {
  if (!holds_rules(type)) [[likely]] {
    return;
  }
  Inspection inspection;
  inspection.inspect(type, value, Trail());
  if (!inspection.faults.empty()) {
    throw Error(std::move(inspection.faults));
  }
}

}  // namespace gyre::reflect
