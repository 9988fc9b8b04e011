#include <execution>
#include <memory>
#include <numeric>

#if ISOKERN_HAS_TBB
#include <tbb/parallel_reduce.h>
#include <tbb/parallel_scan.h>
#include <tbb/task_arena.h>
#endif

#include "bench/suite.hpp"

// The peers get the instruction sets that isokern's own kernels choose among.
#if defined(__x86_64__) && defined(__linux__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)  // TSan starts after a clone is chosen.
#define ISOKERN_CLONED __attribute__((flatten, target_clones("default", "avx2", "avx512f")))
#else
#define ISOKERN_CLONED
#endif

namespace isokern::bench {
namespace {

template <class T>
ISOKERN_CLONED T reduce_unsequenced(const T* first, const T* last, T initial) {
  return std::reduce(std::execution::unseq, first, last, initial);
}

template <class T>
ISOKERN_CLONED void scan_unsequenced(const T* first, const T* last, T* output) {
  std::inclusive_scan(std::execution::unseq, first, last, output);
}

#if ISOKERN_HAS_TBB
using Blocks = tbb::blocked_range<int64_t>;
constexpr int64_t kTbbGrain = 1 << 14;

template <class Work>
Contender on_tbb(const char* name, const Device& device, const Work& work) {
  auto arena = std::make_shared<tbb::task_arena>(device.kind() == DeviceKind::serial ? 1 : threads());
  return {name, [=] { arena->execute(work); }};
}

template <class T>
void tbb_scan(const T* values, T* sums, int64_t count) {
  const auto visit = [=](const Blocks& block, T sum, bool is_final) {
    if (!is_final) return reduce_unsequenced(values + block.begin(), values + block.end(), sum);
    for (int64_t i = block.begin(); i < block.end(); ++i) sums[i] = sum += values[i];
    return sum;
  };
  tbb::parallel_scan(Blocks(0, count, kTbbGrain), T{}, visit, std::plus<T>());
}

template <class T>
T tbb_sum(const T* values, int64_t count) {
  const auto visit = [=](const Blocks& block, T sum) {
    return reduce_unsequenced(values + block.begin(), values + block.end(), sum);
  };
  return tbb::parallel_reduce(Blocks(0, count, kTbbGrain), T{}, visit, std::plus<T>());
}
#endif

std::vector<Contender> scan_peers([[maybe_unused]] const Device& device, const Array& input,
                                  const Array& output) {
  return for_dtype(input.dtype(), [&]<class T>(T) {
    const T* values = input.data<T>();
    T* sums = output.data<T>();
    const int64_t count = input.size();
    return std::vector<Contender>{
        {"std::inclusive_scan (1 thread)", [=] { std::inclusive_scan(values, values + count, sums); }},
        {"std::inclusive_scan unseq (1 thread)", [=] { scan_unsequenced(values, values + count, sums); }},
#if ISOKERN_HAS_TBB
        on_tbb("tbb::parallel_scan", device, [=] { tbb_scan(values, sums, count); }),
#endif
    };
  });
}

std::vector<Contender> sum_peers([[maybe_unused]] const Device& device, const Array& input,
                                 const Array& output) {
  return for_dtype(input.dtype(), [&]<class T>(T) {
    const T* values = input.data<T>();
    T* sum = output.data<T>();
    const int64_t count = input.size();
    return std::vector<Contender>{
        {"std::reduce unseq (1 thread)", [=] { *sum = reduce_unsequenced(values, values + count, T{}); }},
#if ISOKERN_HAS_TBB
        on_tbb("tbb::parallel_reduce", device, [=] { *sum = tbb_sum(values, count); }),
#endif
    };
  });
}

}  // namespace

Peers Peers::cpu() {
  return {scan_peers, sum_peers, time_on_host, [](const Device&) { return std::shared_ptr<void>(); }};
}

}  // namespace isokern::bench
