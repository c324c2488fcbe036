#pragma once

#include <cstddef>
#include <utility>

namespace redoubt::gateway {

// An amount of something, such as memory or connections, that tasks take shares of.
class Budget {
 public:
  explicit Budget(size_t total) : left_(total) {}

  // It returns to the budget when it is destroyed.
  class Share {
   public:
    explicit Share(Budget& budget) : budget_(&budget) {}
    Share(Share&& other) noexcept : budget_(other.budget_), size_(std::exchange(other.size_, 0)) {}
    Share& operator=(Share&&) = delete;
    ~Share() { budget_->left_ += size_; }

    [[nodiscard]] bool grow(size_t more) {
      if (more > budget_->left_) return false;
      budget_->left_ -= more;
      size_ += more;
      return true;
    }
    size_t size() const { return size_; }
    size_t left_for_all() const { return budget_->left_; }

   private:
    Budget* budget_;
    size_t size_ = 0;
  };

 private:
  size_t left_;
};

}  // namespace redoubt::gateway
