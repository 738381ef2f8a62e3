#include "selector/settings.h"

#include <list>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

constexpr int kMostDepth = 16;

bool IsWhole(const nlohmann::json& value) {
  return value.is_number_integer() &&
         (!value.is_number_unsigned() || value.get<uint64_t>() <= INT64_MAX);
}

std::string Shown(const nlohmann::json* value) {
  constexpr size_t kMostShown = 60;
  return value == nullptr ? "is missing"
                          : "is " + value->dump(-1, ' ', /*ensure_ascii=*/true)
                                        .substr(0, kMostShown);
}

}  // namespace

using Json = nlohmann::json;

struct Settings::Node {
  const Json& object;
  // The object's path for messages, such as "presampling_config.".
  std::string path;
  std::set<std::string> asked;
};

struct Settings::Tree {
  Json root;
  const Json empty = Json::object();
  std::list<Node> nodes;
  absl::Status fault;
};

Settings::Settings(std::shared_ptr<Tree> tree, const Json& object,
                   std::string path)
    : tree_(std::move(tree)),
      node_(&tree_->nodes.emplace_back(object, std::move(path))) {}

absl::StatusOr<Settings> Settings::Parse(std::string_view text) {
  if (std::ssize(text) > kMaxStrategyBytes) {
    return OverLimit("the strategy is past the limit of ",
                     FormatBytes(kMaxStrategyBytes));
  }
  auto tree = std::make_shared<Tree>();
  int deepest = 0;
  auto measure = [&](int depth, Json::parse_event_t, Json&) {
    deepest = std::max(deepest, depth);
    return true;
  };
  try {
    tree->root = Json::parse(text, measure, /*allow_exceptions=*/true,
                             /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    return Invalid("the strategy is not JSON: ", error.what());
  }
  if (!tree->root.is_object() || deepest > kMostDepth) {
    return Invalid("the strategy must be a JSON object, nested at most ",
                   kMostDepth, " deep");
  }
  return Settings(tree, tree->root, "");
}

bool Settings::Has(const std::string& name) const {
  return node_->object.contains(name) && !node_->object[name].is_null();
}

void Settings::Ignore(const std::string& name) { node_->asked.insert(name); }

const Json* Settings::Find(const std::string& name) {
  Ignore(name);
  return Has(name) ? &node_->object[name] : nullptr;
}

void Settings::Fail(const std::string& name, std::string_view fault) {
  tree_->fault.Update(
      Invalid("in the strategy, ", node_->path, name, " ", fault));
}

int64_t Settings::Number(const std::string& name,
                         std::optional<int64_t> otherwise, int64_t low,
                         int64_t high) {
  const Json* value = Find(name);
  if (value == nullptr && otherwise) return *otherwise;
  if (value != nullptr && IsWhole(*value) && *value >= low && *value <= high)
    return value->get<int64_t>();
  Fail(name,
       absl::StrCat(Shown(value), ": it must be a whole number from ", low,
                    high == INT64_MAX ? " up" : absl::StrCat(" to ", high)));
  return low;
}

bool Settings::Flag(const std::string& name, bool otherwise) {
  const Json* value = Find(name);
  if (value != nullptr && value->is_boolean()) return value->get<bool>();
  if (value != nullptr) Fail(name, Shown(value) + ": it must be true or false");
  return otherwise;
}

std::string Settings::Choice(const std::string& name,
                             const std::vector<std::string>& choices,
                             std::optional<std::string> otherwise) {
  const Json* value = Find(name);
  if (value == nullptr && otherwise) return *otherwise;
  for (const std::string& choice : choices) {
    if (value != nullptr && value->is_string() &&
        absl::EqualsIgnoreCase(value->get<std::string>(), choice))
      return choice;
  }
  Fail(name,
       Shown(value) + ": it must be one of " + absl::StrJoin(choices, ", "));
  return choices.front();
}

Settings Settings::Object(const std::string& name) {
  const Json* value = Find(name);
  const bool sound = value != nullptr && value->is_object();
  if (value != nullptr && !sound)
    Fail(name, Shown(value) + ": it must be an object");
  return {tree_, sound ? *value : tree_->empty, node_->path + name + "."};
}

std::vector<Settings> Settings::Objects(const std::string& name) {
  std::vector<Settings> objects;
  const Json* list = Find(name);
  if (list == nullptr || !list->is_array() ||
      !std::ranges::all_of(*list, &Json::is_object)) {
    Fail(name, Shown(list) + ": it must be a list of objects");
    return objects;
  }
  for (const Json& object : *list) {
    objects.push_back(
        {tree_, object,
         absl::StrCat(node_->path, name, "[", objects.size(), "].")});
  }
  return objects;
}

std::vector<int64_t> Settings::Numbers(const std::string& name) {
  const Json* list = Find(name);
  if (list != nullptr && list->is_array() &&
      std::ranges::all_of(*list, IsWhole))
    return list->get<std::vector<int64_t>>();
  Fail(name, Shown(list) + ": it must be a list of whole numbers");
  return {};
}

std::string Settings::TakeRest() {
  Json rest = Json::object();
  for (const auto& [name, value] : node_->object.items()) {
    if (node_->asked.insert(name).second) rest[name] = value;
  }
  return rest.dump();
}

absl::Status Settings::Check() const {
  CROUPIER_RETURN_IF_ERROR(tree_->fault);
  for (const Node& node : tree_->nodes) {
    for (const auto& [name, value] : node.object.items()) {
      if (node.asked.contains(name) || value.is_null()) continue;
      return Invalid("the strategy has no setting ", Quote(node.path + name),
                     "; there it takes ", absl::StrJoin(node.asked, ", "));
    }
  }
  return absl::OkStatus();
}

}  // namespace croupier
