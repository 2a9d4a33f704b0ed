// State that a waiting Step or another thread keeps alive after its owner has gone. Unlike
// std::shared_ptr, it costs a header almost nothing to compile.
#pragma once

#include <cstddef>
#include <utility>

namespace gyre::detail {

class Counted {
 public:
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  virtual ~Counted() = default;

  // Any thread may call these. Null is ignored.
  static Counted* retain(Counted* object) noexcept;
  static void release(Counted* object) noexcept;

  std::size_t owner_count();

 private:
  std::size_t owners_ = 0;
};

/// `T` derives from Counted, and may be incomplete where this is only copied and destroyed.
template <class T>
class Shared {
 public:
  Shared() = default;
  /// The object came from `new`, and may have other owners.
  explicit Shared(T* object) : object_(Counted::retain(object)) {}
  Shared(const Shared& other) : object_(Counted::retain(other.object_)) {}
  Shared(Shared&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Shared& operator=(Shared other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Shared() { Counted::release(object_); }

  explicit operator bool() const { return object_ != nullptr; }
  T* operator->() const { return static_cast<T*>(object_); }
  T& operator*() const { return *operator->(); }

 private:
  Counted* object_ = nullptr;
};

}  // namespace gyre::detail
