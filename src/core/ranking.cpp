#include "core/ranking.hpp"

#include <algorithm>
#include <map>
#include <regex>
#include <tuple>

#include "core/dtypes.hpp"
#include "core/text.hpp"

namespace isokern::detail {
namespace {

/// Drivers add their own names and trademarks in brackets.
std::string card_model(const DeviceInfo& gpu) {
  return std::regex_replace(folded(gpu.model), std::regex(R"(\([^)]*\)|\s)"), "");
}

const std::string& first_name(const DeviceInfo& gpu) { return gpu.same_as.empty() ? gpu.name : gpu.same_as; }

const DeviceInfo& ablest_entry(std::span<const DeviceInfo> gpus, const DeviceInfo& card,
                               const Demand& demand) {
  return *std::ranges::max_element(gpus, {}, [&](const DeviceInfo& gpu) {
    return std::tuple(first_name(gpu) == first_name(card), meets(gpu, demand), gpu.fp64, gpu.fp32_math,
                      gpu.fp32_division);
  });
}

}  // namespace

Demand math_demand(DType dtype, Divides divides, const Work& work) {
  if (part_dtype(dtype) == DType::float64) return {.fp64 = true, .work = work};
  return {.fp32_math = true, .fp32_division = divides == Divides::yes, .work = work};
}

bool meets(const DeviceInfo& gpu, const Demand& demand) {
  return (gpu.fp64 || !demand.fp64) && (gpu.fp32_math || !demand.fp32_math) &&
         (gpu.fp32_division || !demand.fp32_division);
}

const DeviceInfo* best_of(std::span<const DeviceInfo> gpus, const Demand& demand) {
  if (gpus.empty()) return nullptr;
  const DeviceInfo& card = *std::ranges::max_element(gpus, {}, [&](const DeviceInfo& gpu) {
    return std::tuple(!gpu.software, meets(gpu, demand), gpu.same_as.empty(), !gpu.integrated,
                      gpu.backend == "cuda", gpu.compute_units);
  });
  return &ablest_entry(gpus, card, demand);
}

const DeviceInfo* fastest_of(std::span<const DeviceInfo> gpus, const Demand& demand, int threads) {
  const DeviceInfo* fastest = nullptr;
  double least_ns = cpu_ns(demand.work, threads);
  for (const DeviceInfo& card : gpus) {
    const DeviceInfo& gpu = ablest_entry(gpus, card, demand);
    const bool rounds_loosely = demand.fp32_math && gpu.backend == "webgpu";
    if (gpu.software || rounds_loosely || !meets(gpu, demand)) continue;
    if (const double ns = gpu_ns(demand.work, gpu, demand.fp64, threads); ns < least_ns) {
      fastest = &gpu;
      least_ns = ns;
    }
  }
  return fastest;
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
