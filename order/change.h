#ifndef CROUPIER_ORDER_CHANGE_H_
#define CROUPIER_ORDER_CHANGE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/fingerprint.h"
#include "order/recut.h"

namespace croupier {

// The last change of a job's weights or sources, which its cursors carry from
// then on. It says where every source stood, so no earlier change is needed.
// A change is immutable and cheap to copy. It is a stored format: see
// docs/reference/format.md.
class Change {
 public:
  struct Source {
    // The identity that the source has at its pinned length.
    Fingerprint identity;
    // The share decides the order, and the weight is as the user gave it. If
    // all the shares are 0, the mixture's own weights hold.
    double weight = 0;
    uint64_t share = 0;
    uint64_t seed = 0;
    int64_t window = 1;
    // The source had given `draws` samples of this pass, which `cut` is for.
    int64_t pass = 0;
    int64_t draws = 0;
    Recut cut;
  };

  struct Terms {
    // Where the change takes effect.
    int64_t epoch = 0;
    int64_t position = 0;
    // The parts of the cursor's source, in order.
    std::vector<Source> sources;
    // The sources that the job has left behind, and may come back to.
    std::vector<Source> dormant;
  };

  // Stands for no change.
  Change() = default;
  explicit Change(Terms terms);

  // The inverse of bytes(). Fails with INVALID_ARGUMENT for damaged bytes.
  static absl::StatusOr<Change> Parse(std::string_view bytes);

  explicit operator bool() const { return shared_ != nullptr; }
  const Terms* operator->() const { return &shared_->terms; }

  // These two are empty, and all zeros, for no change.
  std::string_view bytes() const;
  Fingerprint id() const { return shared_ ? shared_->id : Fingerprint(); }

  // Returns whether the change has shares of its own.
  bool reweights() const;

  friend bool operator==(const Change& one, const Change& other) {
    return one.id() == other.id();
  }

 private:
  struct Shared {
    Terms terms;
    std::string bytes;
    Fingerprint id;
  };

  std::shared_ptr<const Shared> shared_;
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_CHANGE_H_
