#include "selector/strategy.h"

#include <map>
#include <vector>

#include "absl/numeric/int128.h"

namespace croupier {
namespace {

std::map<std::string, MakeStrategy>& Registry(Role role) {
  static auto* const registries =
      new std::map<Role, std::map<std::string, MakeStrategy>>;
  return (*registries)[role];
}

}  // namespace

Registration::Registration(Role role, const char* name,
                           MakeStrategy make) noexcept {
  Registry(role)[name] = make;
}

Strategy ChooseStrategy(Role role, Settings& settings, const std::string& key) {
  std::vector<std::string> names;
  for (const auto& [name, make] : Registry(role)) names.push_back(name);
  return Registry(role).at(settings.Choice(key, names))(settings);
}

Ratio Ratio::Read(Settings& settings, bool whole_by_default) {
  const int64_t most = settings.Number("ratio_max", 100, 1);
  return {settings.Number("ratio",
                          whole_by_default ? std::optional(most) : std::nullopt,
                          0, most),
          most};
}

int64_t Ratio::Of(int64_t count) const {
  return static_cast<int64_t>(absl::int128(count) * ratio / ratio_max);
}

}  // namespace croupier
