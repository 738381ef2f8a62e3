#include "client/connection/addresses.h"

#include "base/testing.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;

TEST(Addresses, SplitAtCommasThatAreNoPartOfOne) {
  EXPECT_THAT(Must(SplitAddresses("a:1, b:2,a:1")), ElementsAre("a:1", "b:2"));
  EXPECT_THAT(Must(SplitAddresses("unix:/a,b/s,c:1")),
              ElementsAre("unix:/a,b/s", "c:1"));
  EXPECT_EQ(Must(SplitAddresses("ipv4:127.0.0.1:1,127.0.0.2:1")).size(), 1U);
  EXPECT_TRUE(Fails(SplitAddresses("a:1,"), Code::kInvalidArgument, "empty"));
}

TEST(Addresses, OnlyLoopbackAndSocketsAreLocal) {
  for (const char* address : {"127.0.0.1:1", "localhost:1", "[::1]:1", "unix:s",
                              "dns:///localhost:1"}) {
    EXPECT_TRUE(IsLocal(address)) << address;
    EXPECT_EQ(CountServers(address), 1) << address;
  }
  for (const char* address :
       {"192.0.2.1:1", "127.example:1", "localhost.example:1"}) {
    EXPECT_FALSE(IsLocal(address)) << address;
  }
}

}  // namespace
}  // namespace croupier
