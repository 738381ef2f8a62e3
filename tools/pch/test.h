// The headers of tests.

#ifndef CROUPIER_TOOLS_PCH_TEST_H_
#define CROUPIER_TOOLS_PCH_TEST_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tools/pch/core.h"

#endif  // CROUPIER_TOOLS_PCH_TEST_H_
