#ifndef CROUPIER_TESTS_SUPPORT_FEEDER_CHECK_H_
#define CROUPIER_TESTS_SUPPORT_FEEDER_CHECK_H_

#include "client/client.h"
#include "trainer/device.h"

namespace croupier {

// Feeds a source with a field of every dtype through a small ring, and checks
// all that arrives on the device.
void CheckFeeder(const Client& client, Device& device);

}  // namespace croupier

#endif  // CROUPIER_TESTS_SUPPORT_FEEDER_CHECK_H_
