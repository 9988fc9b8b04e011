#include "isokern/detail/cpu_engine.hpp"
#include "isokern/detail/tuning.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

#ifdef __CUDACC__
#include "isokern/detail/cuda_reduce.cuh"
#include "isokern/detail/cuda_scan.cuh"
#endif

// The engines with operators that are not built in.
namespace isokern::testing {
namespace {

struct Pair {
  uint32_t first;
  uint32_t second;
};

/// Composes t -> first * t + second, which does not commute.
struct Composition {
  using Value = Pair;

  ISOKERN_FUNCTION Pair identity() const { return {1, 0}; }
  ISOKERN_FUNCTION Pair operator()(const Pair& a, const Pair& b) const {
    return {a.first * b.first, a.second * b.first + b.second};
  }
};

/// Joins neighbouring intervals, and counts every other pairing, even one whose result goes unused.
struct JoinIntervals {
  using Value = Pair;

  uint32_t* mistakes;

  ISOKERN_FUNCTION Pair operator()(const Pair& a, const Pair& b) const {
    if (a.second != b.first || a.first >= a.second || b.first >= b.second) *mistakes = 1;
    return {a.first, b.second};
  }
};

/// Pairs as the two rows of an array.
template <class Value>
struct PairRows {
  const uint32_t* input;
  uint32_t* output;
  int64_t length;
  uint32_t* total;

  ISOKERN_FUNCTION static Pair pair_of(const Value& value) {
    if constexpr (std::is_same_v<Value, Pair>) {
      return value;
    } else {
      return value.value;
    }
  }

  ISOKERN_FUNCTION PairRows line(int64_t) const { return *this; }
  ISOKERN_FUNCTION Value load(int64_t i) const {
    const Pair pair{input[i], input[length + i]};
    if constexpr (std::is_same_v<Value, Pair>) {
      return pair;
    } else {
      return {pair, true};
    }
  }
  ISOKERN_FUNCTION void store(int64_t i, const Value&, const Value& after) const {
    output[i] = pair_of(after).first;
    output[length + i] = pair_of(after).second;
  }
  ISOKERN_FUNCTION void operator()(int64_t, const Value& value) const {
    total[0] = pair_of(value).first;
    total[1] = pair_of(value).second;
  }
};

class Engine : public DeviceTest {
 protected:
  template <class Operator>
  void expect_scan(const Operator& op, const Array& pairs, const Array& expected) {
    const int64_t length = pairs.shape()[1];
    const Array input = pairs.to(device);
    const Array output = Array::zeros(pairs.shape(), DType::uint32, device);
    const Array total = Array::zeros({2}, DType::uint32, device);
    const PairRows<typename Operator::Value> rows{input.data<uint32_t>(), output.data<uint32_t>(), length,
                                                  total.data<uint32_t>()};
    if (!device.is_gpu()) {
      detail::scan_line(detail::threads_for(device, length, detail::tuning::engines::kCpuBlockElements), op,
                        rows, length);
      rows(0, detail::reduce_serially(op, rows, 0, length));
    }
#ifdef __CUDACC__
    if (device.is_gpu()) {
      const detail::BatchShape shape{1, length, 1};
      detail::cuda_scan(detail::CudaScope(device), op, rows, shape, op.identity());
      detail::cuda_reduce(detail::CudaScope(device), op, rows, shape, rows);
    }
#endif
    EXPECT_TRUE(same_bits(output, expected));
    const uint32_t* last = expected.data<uint32_t>() + length - 1;
    EXPECT_THAT(total.to_vector<uint32_t>(), ::testing::ElementsAre(last[0], last[length]));
  }
};
ISOKERN_ON(Engine, "serial", "cpu", "cuda");

TEST_P(Engine, KeepsTheOrderOfOperands) {
  ISOKERN_NEEDS_DATA();
  const Array table = load_npy(data_folder() / "reference/dispatch/scan_affine_u32.npy");
  expect_scan(Composition{}, table.slice(0, 2), table.slice(2, 4));
}

TEST_P(Engine, ShowsAnOperatorOnlyNeighbouringElements) {
  for (const int64_t length : boundary_lengths()) {
    if (length == 0) continue;
    const Array intervals = Array::empty({2, length}, DType::uint32);
    const Array expected = Array::empty({2, length}, DType::uint32);
    for (uint32_t i = 0; i < length; ++i) {
      intervals.data<uint32_t>()[i] = i + 5;
      expected.data<uint32_t>()[i] = 5;
      intervals.data<uint32_t>()[length + i] = expected.data<uint32_t>()[length + i] = i + 6;
    }
    const Array mistakes = Array::zeros({}, DType::uint32, device);
    expect_scan(detail::Unpadded<JoinIntervals>{{mistakes.data<uint32_t>()}}, intervals, expected);
    EXPECT_EQ(mistakes.item<uint32_t>(), 0U) << length;
  }
}

}  // namespace
}  // namespace isokern::testing
