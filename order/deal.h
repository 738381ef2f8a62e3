// How an epoch's positions are cut into steps, and each step among the ranks.

#ifndef CROUPIER_ORDER_DEAL_H_
#define CROUPIER_ORDER_DEAL_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "order/cursor.h"

namespace croupier {

// What becomes of the m samples that do not fill the last step of R ranks.
// Whichever tail is chosen, all ranks take the same number of steps.
enum class Tail : uint8_t {
  // Each rank gets ceil(m/R), wrapping round to the start of the epoch's order.
  kPad,
  kDrop,  // Each rank gets floor(m/R).
  // The first m mod R ranks get one more than the rest. A batch may be empty.
  kExact,
  kWhole,  // The last step is left out.
};

// One worker of one rank. Sharding is by rank first: each rank has a slice of
// every step, and its workers take the steps in turn.
struct Seat {
  int64_t batch_size = 1;
  int64_t world_size = 1;
  int64_t rank = 0;
  int64_t workers = 1;
  int64_t worker = 0;
  Tail tail = Tail::kPad;

  // Fails with INVALID_ARGUMENT, naming the setting that is out of range.
  absl::Status Check() const;
};

// One rank's batch in one step: the positions [begin, begin + size), each taken
// through Cursor::Wrap.
struct Hand {
  int64_t begin = 0;
  int64_t size = 0;
  // How many of the batch's last positions have wrapped round to the start of
  // the epoch.
  int64_t padding = 0;
  // The number of samples that all ranks get in this step, without padding.
  int64_t global_real_samples = 0;
};

// Where a position is dealt.
struct Spot {
  int64_t step = 0;
  int64_t rank = 0;
  // The position's index in the rank's batch.
  int64_t index = 0;
};

// Where a reader asks to start. A setting that is left out comes from the
// cursor, or else takes its default.
struct Start {
  std::optional<uint64_t> seed;
  std::optional<bool> shuffle;
  std::optional<int64_t> window;
  std::optional<int64_t> epoch;
  std::optional<int64_t> position;
  std::optional<Cursor> cursor;

  // Returns a cursor with every setting filled in. The result has an identity
  // and a length only if `cursor` is set. Fails, naming both values, if a
  // setting contradicts `cursor`.
  absl::StatusOr<Cursor> Resolve() const;
};

// The steps from a cursor to the end of its epoch, numbered from 0.
class Deal {
 public:
  // Fails if the seat is invalid or a whole epoch would have no steps. A start
  // so late that no step is left is no error.
  static absl::StatusOr<Deal> Resume(const Cursor& start, const Seat& seat);

  // Like Resume, but sets the step counts to those of a job that had always had
  // this seat.
  static absl::StatusOr<Deal> Seek(Cursor start, const Seat& seat);

  const Cursor& start() const { return start_; }
  const Seat& seat() const { return seat_; }
  int64_t steps() const { return steps_; }
  // Returns the number of leading steps in which every rank has a full batch of
  // real samples.
  int64_t full_steps() const { return full_steps_; }

  // Returns how many of the steps fall to the seat's worker, capped at `limit`
  // unless `limit` is 0.
  int64_t Batches(int64_t limit = 0) const;
  // Returns the step in which the seat's worker takes its batch number `batch`.
  int64_t StepOf(int64_t batch) const {
    return seat_.worker + batch * seat_.workers;
  }

  // Returns the batch of the seat's rank in a step. Requires 0 <= step <
  // steps().
  Hand HandAt(int64_t step) const;

  // Returns the cursor once `taken` steps are done. The cursor after the last
  // step is the start of the next epoch.
  Cursor After(int64_t taken) const;

  // Like After, but goes on into later epochs, which are taken to have the same
  // length.
  absl::StatusOr<Cursor> Skip(int64_t steps) const;

  // The inverse of After. Returns nullopt for a cursor that After never gives.
  std::optional<int64_t> StepsTo(const Cursor& cursor) const;

  // The inverse of HandAt, over all ranks. Padding has the positions from the
  // epoch's length on. Returns nullopt for a position that is in no step.
  std::optional<Spot> SpotOf(int64_t position) const;
  // Returns one past the last position that any step deals.
  int64_t end() const;

 private:
  Deal(const Cursor& start, const Seat& seat);

  Cursor start_;
  Seat seat_;
  int64_t global_batch_;
  int64_t full_steps_;
  int64_t rest_;
  int64_t steps_;
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_DEAL_H_
