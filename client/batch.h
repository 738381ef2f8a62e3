#ifndef CROUPIER_CLIENT_BATCH_H_
#define CROUPIER_CLIENT_BATCH_H_

#include <cstdint>
#include <string>
#include <utility>

#include "order/deal.h"
#include "samples/sample_set.h"

namespace croupier {

// One rank's samples of one step.
class Batch : public SampleSet {
 public:
  Batch(SampleSet samples, const Deal& deal, int64_t step)
      : SampleSet(std::move(samples)),
        deal_(deal),
        step_(step),
        hand_(deal.HandAt(step)) {}

  int64_t epoch() const { return deal_.start().epoch; }
  int64_t step() const { return deal_.start().step + step_; }
  int64_t global_step() const { return deal_.start().global_step + step_; }
  bool last_in_epoch() const { return step_ + 1 == deal_.steps(); }

  // Returns the position of the batch's first sample or bucket. The positions
  // of padding lie past the epoch's end.
  int64_t position() const { return hand_.begin; }
  // Returns how many of the batch's last samples are there only to even out the
  // ranks.
  int64_t padding() const {
    if (bucket_offsets().empty()) return hand_.padding;
    return size() - bucket_offsets()[hand_.size - hand_.padding];
  }
  // Returns the number of samples that all ranks get in this step, without
  // padding. Divide a summed loss by it.
  int64_t global_real_samples() const {
    return bucket_offsets().empty() ? hand_.global_real_samples
                                    : members_in_step();
  }

  // Returns the cursor that resumes after this step. It is the same on every
  // rank.
  std::string cursor() const { return deal_.After(step_ + 1).Encode(); }

 private:
  Deal deal_;
  int64_t step_;
  Hand hand_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_BATCH_H_
