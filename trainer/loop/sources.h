// What a job needs to know of its sources, the same on every rank.

#ifndef CROUPIER_TRAINER_LOOP_SOURCES_H_
#define CROUPIER_TRAINER_LOOP_SOURCES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "client/client.h"
#include "trainer/config.h"
#include "trainer/group/group.h"

namespace croupier {

struct Sources {
  // Both readers start at the same cursors on every rank, and have no last
  // epoch.
  ReaderOptions training;
  ReaderOptions validation;
  int64_t classes = 0;
  // What the user should be told, a sentence each.
  std::vector<std::string> remarks;
  // For named labels: the training label for each validation label, or -1.
  std::vector<int64_t> validation_labels;
};

// Every rank must call this. For a new job, `cursor` is empty and `classes` is
// 0.
absl::StatusOr<Sources> AgreeOnSources(const TrainConfig& config,
                                       const Client& client, Group& group,
                                       const std::string& cursor,
                                       int64_t classes);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_LOOP_SOURCES_H_
