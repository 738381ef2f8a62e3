// From buckets to their members. The order places whole buckets, so in what
// these functions take, a place's row is the number of a bucket.

#ifndef CROUPIER_ENGINE_BUCKET_MEMBERS_H_
#define CROUPIER_ENGINE_BUCKET_MEMBERS_H_

#include <cstdint>
#include <vector>

#include "engine/framer.h"

namespace croupier {

// Returns the number of members of each located bucket.
std::vector<int64_t> BucketSizes(const Located& buckets);

// Returns where the buckets' members are: at most `most` of them, after the
// first `skipped`.
Located MembersOf(Located buckets, int64_t skipped, int64_t most);

}  // namespace croupier

#endif  // CROUPIER_ENGINE_BUCKET_MEMBERS_H_
