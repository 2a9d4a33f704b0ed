// A list whose links live inside its elements: joining and leaving allocate nothing and cost O(1),
// and an element that is destroyed leaves by itself. The list owns nothing.
#pragma once

namespace gyre {

template <class Element, class Tag>
class List;

/// Derive from this once for each kind of list, told apart by `Tag`, that the class can be in.
template <class Tag>
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { unlink(); }

  bool is_linked() const { return next_ != this; }

  void unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = this;
    next_ = this;
  }

 private:
  template <class, class>
  friend class List;

  Link* previous_ = this;
  Link* next_ = this;
};

template <class Element, class Tag = Element>
class List {
 public:
  /// Reads one element ahead, so the current one may leave the list; no other may.
  class Iterator {
   public:
    explicit Iterator(Link<Tag>* link) : link_(link), next_(link->next_) {}
    Element& operator*() const { return static_cast<Element&>(*link_); }
    void operator++() { *this = Iterator(next_); }
    bool operator==(const Iterator& other) const { return link_ == other.link_; }

   private:
    Link<Tag>* link_;
    Link<Tag>* next_;
  };

  List() = default;
  ~List() {
    while (!empty()) {
      head_.next_->unlink();
    }
  }

  bool empty() const { return !head_.is_linked(); }
  Iterator begin() { return Iterator(head_.next_); }
  Iterator end() { return Iterator(&head_); }
  Element& front() { return static_cast<Element&>(*head_.next_); }

  /// Takes the element out of whichever list of this kind it is in.
  void push_back(Element& element) {
    Link<Tag>& link = element;
    link.unlink();
    link.previous_ = head_.previous_;
    link.next_ = &head_;
    head_.previous_->next_ = &link;
    head_.previous_ = &link;
  }

  /// Null when the list is empty.
  Element* pop_front() {
    if (empty()) {
      return nullptr;
    }
    Link<Tag>* link = head_.next_;
    link->unlink();
    return static_cast<Element*>(link);
  }

  /// Moves all of `other` to the back of this list.
  void splice(List& other) {
    if (other.empty()) {
      return;
    }
    Link<Tag>* first = other.head_.next_;
    Link<Tag>* last = other.head_.previous_;
    other.head_.unlink();
    first->previous_ = head_.previous_;
    last->next_ = &head_;
    head_.previous_->next_ = first;
    head_.previous_ = last;
  }

 private:
  Link<Tag> head_;
};

}  // namespace gyre
