// A Session's handle to itself: its key, its timers and its end. Use it inside the Session's own
// methods only; it lasts as long as the object.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <gyre/app/session_type.hpp>

namespace gyre {

/// One timer of a Session. When it is due, it calls a listed method through the mailbox, like any
/// other caller; a failure is logged. A Session with a timer does not go idle.
class SessionTimer {
 public:
  SessionTimer(Session& session, std::string_view name) : session_(session), name_(name) {}

  /// Both replace what the timer was set to. `every` skips the ticks that pass during its call.
  template <auto Method, class... Arguments>
  void after(Duration delay, Arguments&&... arguments) const {
    set(reflect::member_name<Method>(), encode<Method>(std::forward<Arguments>(arguments)...),
        delay, false);
  }
  template <auto Method, class... Arguments>
  void every(Duration period, Arguments&&... arguments) const {
    set(reflect::member_name<Method>(), encode<Method>(std::forward<Arguments>(arguments)...),
        period, true);
  }

  /// Also withdraws its call, if that is waiting in the mailbox.
  void cancel() const;

 private:
  template <auto Method, class... Arguments>
  static Buffer encode(Arguments&&... arguments) {
    return detail::MethodTraits<Method>::encode_arguments(std::forward<Arguments>(arguments)...);
  }

  void set(std::string_view method, const Buffer& arguments, Duration delay, bool repeats) const;

  Session& session_;
  std::string name_;
};

class Self {
 public:
  using IsHandle = void;

  const std::string& key() const;

  /// A Session has any number of timers, each with a name of its choosing.
  SessionTimer timer(std::string_view name) const { return {session(), name}; }

  /// Deletes the Session when this method returns, and cancels any interleaved ones.
  /// `on_idle` is not called.
  void erase() const;

  static Self inject(const Injection& injection);

 private:
  Session& session() const { return detail::injected(session_, "Self"); }

  Session* session_ = nullptr;
};

}  // namespace gyre
