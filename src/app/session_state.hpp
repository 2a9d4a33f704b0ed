// A Session's state: the user's object, or its JSON while no code has it open, or nothing yet.
// It keeps the worker's count of Sessions and of their memory.
#pragma once

#include <memory>
#include <string>

#include <gyre/app/session_type.hpp>

namespace gyre {

struct SessionDefinition;

struct SavedState {
  int version = 0;
  std::string json;
};

/// `unknown` gets the members of the JSON that the object has no fields for.
Erased open_state(const SessionType& type, const SavedState& saved, const Injection& injection,
                  std::string& unknown);

class SessionState {
 public:
  explicit SessionState(Session& session) : session_(session) {}
  SessionState(const SessionState&) = delete;
  SessionState& operator=(const SessionState&) = delete;
  ~SessionState() { drop(); }

  bool exists() const { return charged_bytes_ != 0; }

  /// Both are null unless it is open.
  void* object() const { return object_.get(); }
  const SessionDefinition* definition() const { return definition_; }

  /// Makes the object, from the saved JSON if there is some. If that throws, the JSON is kept.
  void open(const SessionDefinition& definition);

  /// Replaces the object with its JSON. If that throws, the object is kept.
  void put_away() { restore(save()); }

  SavedState save() const;
  void restore(SavedState saved);
  void drop();

  /// Call the first before a method, and the second after one that can have added to the state.
  void begin_work();
  void count_growth();

 private:
  void close();
  void charge(std::size_t bytes);

  Session& session_;
  Erased object_;
  const SessionDefinition* definition_ = nullptr;
  /// While it is open: the members of the JSON that the object has no fields for, if any.
  std::unique_ptr<SavedState> saved_;
  std::size_t charged_bytes_ = 0;
  std::chrono::nanoseconds work_until_measure_{0};
  TimePoint work_began_;
};

}  // namespace gyre
