#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "core/checked_range.hpp"
#include "core/placement.hpp"
#include "isokern/detail/portability.hpp"
#include "mpi/arrays.hpp"
#include "ops/copula/operands.hpp"

namespace isokern::detail::distributed {

Array log_likelihood(const Ranks& ranks, const copula::Vine& vine, const Array& part,
                     const copula::VineOptions& options) {
  return Call::run(ranks, "log_likelihood", [&](Call& call) {
    const Device device = wide_device(options.device, part.device());
    Output output("log_likelihood", options.out, {}, DType::float64, part.device());
    call.expect_alike(
        {{"the vine", hash_of(vine.to_json())}, {"clip_eps", bit_cast<uint64_t>(options.clip_eps)}});
    const Array terms =
        Array::empty({part.rank() > 0 ? part.shape()[0] : 0}, DType::float64, memory_of(device));
    vine.log_pdf(part, {options.clip_eps, device, terms});
    copy(output.target(), ordered_sum(call, terms, device));
    return std::move(output).finish();
  });
}

Array sample(const Ranks& ranks, const copula::Vine& vine, int64_t count,
             const copula::SampleOptions& options) {
  return Call::run(ranks, "sample", [&](Call& call) {
    std::string given;
    for (const auto& [variable, value] : options.given) given += fmt::format("{}={},", variable, value);
    call.expect_alike({{"the vine", hash_of(vine.to_json())},
                       {"given", hash_of(given)},
                       {"qmc", static_cast<uint64_t>(options.qmc)},
                       {"the seed", options.seed},
                       {"start", static_cast<uint64_t>(options.start)},
                       {"clip_eps", bit_cast<uint64_t>(options.clip_eps)}});
    const std::vector<int64_t> starts = call.starts_of(count);
    copula::SampleOptions own = options;
    own.start = checked_range<int64_t>("sample", "start", options.start, 0, INT64_MAX - starts.back()) +
                starts[call.rank()];
    return vine.sample(count, own);
  });
}

}  // namespace isokern::detail::distributed
