#include "server/listen_address.h"

#include <fstream>

#include "base/testing.h"

namespace croupier {
namespace {

TEST(ListenAddress, KnowsWhatOtherMachinesCanReach) {
  for (const char* text : {"127.0.0.1:1", "127.8.9.1:0", "localhost:7451",
                           "[::1]:7451", "unix:/a/b", "unix:///a/b"}) {
    EXPECT_TRUE(Must(ListenAddress::Parse(text)).local()) << text;
  }
  for (const char* text : {"0.0.0.0:7451", "[::]:7451", "0:7451"}) {
    EXPECT_FALSE(Must(ListenAddress::Parse(text)).local()) << text;
  }
}

TEST(ListenAddress, ResolvesToOneAddress) {
  EXPECT_EQ(Must(ListenAddress::Parse("localhost:0")).WithPort(9),
            "127.0.0.1:9");
  EXPECT_EQ(Must(ListenAddress::Parse("unix:///a/b")).Target(), "unix:/a/b");
}

TEST(ListenAddress, RefusesOtherText) {
  for (const char* text :
       {"", "7451", ":7451", "127.0.0.1:", "127.0.0.1:70000", "unix:"}) {
    EXPECT_TRUE(Fails(ListenAddress::Parse(text), Code::kInvalidArgument))
        << text;
  }
}

TEST(ListenAddress, NeverReplacesAFile) {
  std::ofstream("notes") << "keep";
  EXPECT_TRUE(Fails(Must(ListenAddress::Parse("unix:notes")).CheckFree(),
                    Code::kFailedPrecondition, "in use"));
  EXPECT_TRUE(std::ifstream("notes").good());
}

}  // namespace
}  // namespace croupier
