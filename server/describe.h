#ifndef CROUPIER_SERVER_DESCRIBE_H_
#define CROUPIER_SERVER_DESCRIBE_H_

#include "proto/croupier.pb.h"
#include "storage/datasets/dataset.h"

namespace croupier {

// What a listing has.
void Summarize(const Dataset& dataset, v1::SourceInfo& info);
// All but the label counts.
void Describe(const Dataset& dataset, v1::SourceInfo& info);

}  // namespace croupier

#endif  // CROUPIER_SERVER_DESCRIBE_H_
