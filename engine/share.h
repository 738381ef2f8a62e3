#ifndef CROUPIER_ENGINE_SHARE_H_
#define CROUPIER_ENGINE_SHARE_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace croupier {

// The partitions of one source that fall to one member of a pool.
//
// Each member draws a score for a partition, and the highest owns it. So a
// member that leaves or joins moves no partition between the others. A score
// depends on the member's id, the source's name and the partition's number, and
// no seed, epoch or append changes any of those. The members of a pool may be
// of different releases, so the scores must never change.
class Share {
 public:
  // This share has every partition, as that of a server outside a pool does.
  Share() = default;

  // `members` may list `own` too.
  Share(uint64_t own, std::span<const uint64_t> members,
        std::string_view source);

  // Returns what the name of a source adds to the scores.
  static uint64_t KeyOf(std::string_view source);

  int64_t members() const { return 1 + std::ssize(others_); }
  bool whole() const { return others_.empty(); }
  bool Has(int64_t partition) const { return whole() || Wins(partition); }

  // Returns a number that tells this share from others of the source.
  int64_t id() const { return static_cast<int64_t>(id_); }

 private:
  bool Wins(int64_t partition) const;

  // These are the seeds of the members' scores.
  uint64_t own_ = 0;
  std::vector<uint64_t> others_;
  uint64_t id_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_SHARE_H_
