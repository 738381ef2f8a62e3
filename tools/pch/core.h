// The headers that most files need.

#ifndef CROUPIER_TOOLS_PCH_CORE_H_
#define CROUPIER_TOOLS_PCH_CORE_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "google/protobuf/generated_message_tctable_impl.h"
#include "google/protobuf/reflection_ops.h"
#include "google/protobuf/wire_format.h"
#include "proto/croupier.pb.h"
#include "proto/history.pb.h"
#include "proto/link.pb.h"
#include "proto/locations.pb.h"
#include "proto/selector.pb.h"

#endif  // CROUPIER_TOOLS_PCH_CORE_H_
