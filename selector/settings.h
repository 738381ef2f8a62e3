#ifndef CROUPIER_SELECTOR_SETTINGS_H_
#define CROUPIER_SELECTOR_SETTINGS_H_

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace croupier {

// Reads one object of a strategy's JSON. A getter that finds a fault returns a
// harmless value, and Check reports the first fault. A null counts as left out.
class Settings {
 public:
  static absl::StatusOr<Settings> Parse(std::string_view text);

  bool Has(const std::string& name) const;
  // If `otherwise` is empty, the setting is required.
  int64_t Number(const std::string& name, std::optional<int64_t> otherwise,
                 int64_t low, int64_t high = INT64_MAX);
  bool Flag(const std::string& name, bool otherwise = false);
  // Returns the one of `choices` that the setting names, in any letter case.
  std::string Choice(const std::string& name,
                     const std::vector<std::string>& choices,
                     std::optional<std::string> otherwise = std::nullopt);
  // Returns a nested object, which is empty if the setting is left out.
  Settings Object(const std::string& name);
  std::vector<Settings> Objects(const std::string& name);
  std::vector<int64_t> Numbers(const std::string& name);

  // Allows a setting that means nothing here.
  void Ignore(const std::string& name);
  // Returns as JSON the settings that no getter has asked for. Check then
  // allows them.
  std::string TakeRest();

  void Fail(const std::string& name, std::string_view fault);
  // Returns the first fault anywhere in the JSON. A setting that no getter has
  // asked for is a fault too.
  absl::Status Check() const;

 private:
  struct Node;
  struct Tree;

  Settings(std::shared_ptr<Tree> tree, const nlohmann::json& object,
           std::string path);
  const nlohmann::json* Find(const std::string& name);

  std::shared_ptr<Tree> tree_;
  Node* node_;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_SETTINGS_H_
