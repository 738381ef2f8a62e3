#ifndef CROUPIER_SERVER_QUOTA_H_
#define CROUPIER_SERVER_QUOTA_H_

#include <atomic>
#include <cstdint>
#include <memory>

namespace croupier {

// Counts open calls against a limit. Thread-safe.
class Quota {
 public:
  struct Release {
    void operator()(Quota* quota) const { --quota->used_; }
  };
  using Ticket = std::unique_ptr<Quota, Release>;

  explicit Quota(int64_t limit) : limit_(limit) {}

  // Returns a ticket that counts until it is destroyed, or null if the limit
  // has been reached.
  Ticket Take() {
    Ticket ticket(this);
    if (++used_ > limit_) ticket.reset();
    return ticket;
  }

  int64_t limit() const { return limit_; }
  int64_t used() const { return used_; }

 private:
  const int64_t limit_;
  std::atomic<int64_t> used_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_QUOTA_H_
