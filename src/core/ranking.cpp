#include "core/ranking.hpp"

#include <algorithm>
#include <map>
#include <regex>
#include <tuple>

#include "core/dtypes.hpp"
#include "core/text.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kSmallUpload = 128 << 20;

/// Drivers add their own names and trademarks in brackets.
std::string card_model(const DeviceInfo& gpu) {
  return std::regex_replace(folded(gpu.model), std::regex(R"(\([^)]*\)|\s)"), "");
}

const std::string& first_name(const DeviceInfo& gpu) { return gpu.same_as.empty() ? gpu.name : gpu.same_as; }

}  // namespace

Demand math_demand(DType dtype, Divides divides) {
  if (part_dtype(dtype) == DType::float64) return {.fp64 = true};
  return {.fp32_math = true, .fp32_division = divides == Divides::yes};
}

bool meets(const DeviceInfo& gpu, const Demand& demand) {
  return (gpu.fp64 || !demand.fp64) && (gpu.fp32_math || !demand.fp32_math) &&
         (gpu.fp32_division || !demand.fp32_division);
}

const DeviceInfo* best_of(std::span<const DeviceInfo> gpus, const Demand& demand) {
  if (gpus.empty()) return nullptr;
  const bool wants_integrated = demand.upload_bytes > 0 && demand.upload_bytes <= kSmallUpload;
  const DeviceInfo& card = *std::ranges::max_element(gpus, {}, [&](const DeviceInfo& gpu) {
    return std::tuple(!gpu.software, meets(gpu, demand), gpu.same_as.empty(),
                      gpu.integrated == wants_integrated, gpu.backend == "cuda", gpu.compute_units);
  });
  return &*std::ranges::max_element(gpus, {}, [&](const DeviceInfo& gpu) {
    return std::tuple(first_name(gpu) == first_name(card), meets(gpu, demand), gpu.fp64, gpu.fp32_math,
                      gpu.fp32_division);
  });
}

void link_cards(std::span<DeviceInfo> gpus) {
  // Drivers share no identifier, so the nth card of a model is taken for the same one in each.
  std::map<std::tuple<std::string, std::string, std::string>, int> listed;
  std::map<std::pair<std::string, int>, std::string> first_names;
  for (DeviceInfo& gpu : gpus) {
    if (gpu.software) continue;
    const std::string model = card_model(gpu);
    const int ordinal = listed[{gpu.backend, gpu.api, model}]++;
    const auto [first, is_new] = first_names.try_emplace({model, ordinal}, gpu.name);
    if (!is_new) gpu.same_as = first->second;
  }
}

}  // namespace isokern::detail
