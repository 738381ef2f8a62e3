// A source's former identities in its stored record.

#ifndef CROUPIER_STORAGE_FORMER_H_
#define CROUPIER_STORAGE_FORMER_H_

#include <string>
#include <vector>

#include "base/fingerprint.h"

namespace croupier {

// Returns Source::Facts::former.
template <typename Record>
std::vector<Fingerprint> FormerOf(const Record& record) {
  std::vector<Fingerprint> former;
  for (const std::string& bytes : record.former())
    former.push_back(Fingerprint::FromBytes(bytes).value_or(Fingerprint()));
  return former;
}

// Stores an identity that is made from a parent's. `derive` makes it from the
// first of `parents`, and a former identity from each of the others.
template <typename Record, typename Derive>
void SetIdentities(const std::vector<Fingerprint>& parents, Derive derive,
                   Record& record) {
  record.set_identity(derive(parents[0]).bytes());
  for (size_t i = 1; i < parents.size(); ++i)
    record.add_former(derive(parents[i]).bytes());
}

}  // namespace croupier

#endif  // CROUPIER_STORAGE_FORMER_H_
