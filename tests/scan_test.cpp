#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <thread>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace isokern::testing {
namespace {

class Scan : public DeviceTest {
 protected:
  /// Scans with the data on the device, and compares with the model.
  void expect_model(const Array& host, ScanOptions options = {}) {
    const Array expected = model_scan(host, options);
    if (options.segments) options.segments = options.segments->to(device);
    if (options.op == Op::sum) options.dtype = host.dtype();
    const Array input = host.to(device);
    for_each_simd_target(device, [&] {
      const Array result = scan(input, options);
      EXPECT_EQ(result.device(), input.device());
      EXPECT_TRUE(same_bits(result, expected))
          << op_name(options.op) << (options.exclusive ? " exclusive" : "") << " axis " << options.axis;
    });
  }

  static Array row(const Array& table, int64_t index) {
    return table.slice(index, index + 1).reshape({table.shape()[1]});
  }
};
ISOKERN_ON_EVERY_DEVICE(Scan);

TEST_P(Scan, FollowsTheDocumentedOrderAtEveryBoundary) {
  for (const int64_t length : boundary_lengths()) {
    for (const DType dtype : wide_dtypes())
      expect_model(random_array({length}, dtype, length), {.exclusive = length % 2 == 0});
  }
}

TEST_P(Scan, CombinesEveryOption) {
  for (const DType dtype : wide_dtypes()) {
    for (int choice = 0; choice < 24; ++choice) {
      const int64_t length = 20'000 + 1000 * choice + choice;
      ScanOptions options{.op = static_cast<Op>(choice / 8), .exclusive = (choice & 1) != 0};
      if ((choice & 2) != 0) options.segments = random_flags({length}, choice % 3 == 0 ? 2 : 5000, choice);
      if ((choice & 4) != 0) options.initial = 3;
      expect_model(random_array({length}, dtype, choice), options);
    }
  }
}

TEST_P(Scan, RunsAlongEachAxis) {
  for (const Shape& shape : std::vector<Shape>{
           {3, 5, 7}, {2, 70, 9}, {301, 130}, {2, 200'001}, {70'001, 3}, {70, 4200}, {4200, 9}, {4, 0, 2}}) {
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      expect_model(random_array(shape, DType::float32, 1), {.axis = axis});
      expect_model(random_array(shape, computable(DType::float64), 2),
                   {.exclusive = true, .segments = random_flags(shape, 40, 3), .initial = 0.5, .axis = axis});
      expect_model(random_array(shape, DType::int32, 4),
                   {.op = Op::max, .segments = random_flags({shape[axis]}, 9, 5), .axis = axis});
    }
  }
}

TEST_P(Scan, KeepsNanAndTheSignOfZero) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const DType dtype = seed % 4 < 2 ? DType::float32 : computable(DType::float64);
    for (const Op op : {Op::sum, Op::min, Op::max})
      expect_model(awkward_floats(9000, dtype, seed), {.op = op});
  }
  const double nan = std::nan("");
  EXPECT_TRUE(same_bits(scan(vector_of(DType::float32, {1, 3, nan, 5, 4}), {.op = Op::max}),
                        vector_of(DType::float32, {1, 3, nan, nan, nan})));
  const Array zeros = Array::from(std::vector<float>(20'000, -0.0F));
  EXPECT_TRUE(same_bits(scan(zeros), zeros));
  EXPECT_TRUE(
      same_bits(scan(zeros.slice(0, 3), {.exclusive = true}), vector_of(DType::float32, {0.0, -0.0, -0.0})));
}

TEST_P(Scan, KeepsSubnormals) {
  for (const uint32_t exponents : {1, 3, 30, 40}) {
    const Array host = random_array({20'000}, DType::uint32, exponents);
    for (uint32_t& bits : std::span(host.data<uint32_t>(), host.size()))
      bits = (bits & 0x80000000) | (bits & 0x7FFFFFFF) % (exponents << 23);
    // Short lines, so that the sums stay tiny too.
    for (const Shape& shape : {Shape{20'000}, Shape{10'000, 2}})
      expect_model(Array::wrap(host.raw_data(), shape, DType::float32));
  }
}

TEST_P(Scan, WorksInPlaceAndAtAnyAlignment) {
  for (const int64_t offset : {0, 1, 3, 4, 9, 10, 13}) {
    const Array host =
        random_array({offset == 9 ? 5'000'011 : 300'011}, offset > 9 ? DType::int32 : DType::float32, 6);
    const Array expected = model_scan(host.slice(offset, host.size()), {.exclusive = offset > 3});
    const Array whole = Array::empty(host.shape(), host.dtype(), device);
    copy(whole, host);
    const Array input = whole.slice(offset, host.size());
    const Array shifted = Array::empty({host.size() + 2}, host.dtype(), device).slice(2, 2 + input.size());
    EXPECT_TRUE(same_bits(scan(input, {.exclusive = offset > 3, .out = shifted}), expected));
    scan(input, {.exclusive = offset > 3, .out = input});
    EXPECT_TRUE(same_bits(input, expected));
  }
}

TEST_P(Scan, StreamsLargeHostArrays) {
  const Shape shape{2, 9'000'001};
  const Array host = random_array(shape, DType::float32, 7);
  const Array heads = random_flags({shape[1]}, 3'000'000, 8);
  const Array expected = model_scan(host, {.segments = heads, .initial = 1});
  const Array result = scan(host, {.segments = heads, .initial = 1});
  EXPECT_FALSE(result.device().is_gpu());
  EXPECT_TRUE(same_bits(result, expected));

  const Array rows = host.reshape({host.size()}).slice(1, 18'000'001).reshape({18'000, 1000});
  EXPECT_TRUE(same_bits(scan(rows), model_scan(rows)));
}

TEST_P(Scan, ContinuesAtAnySplit) {
  const int64_t length = 700'001;
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Array host =
        random_array({length}, seed % 2 == 0 ? DType::float32 : computable(DType::float64), seed);
    const auto heads = seed >= 4 ? std::optional(random_flags({length}, 20'000, seed)) : std::nullopt;
    const bool exclusive = seed % 4 >= 2;
    const Array input = host.to(device);
    const Array output = Array::empty({length}, host.dtype(), device);
    RunningScan running({.exclusive = exclusive, .initial = 0.1});
    for (int64_t first = 0, step = 0; first < length; ++step) {
      const uint64_t bits = detail::random_bits(seed, step);
      const int64_t end =
          std::min<int64_t>(length, first + static_cast<int64_t>((bits >> 8) % (1U << bits % 19)));
      const Array chunk = (step % 3 == 0 ? host : input).slice(first, end);
      const Stream stream(device);
      stream.wait_for(Stream::current(device));
      const auto scope = step % 4 == 1 ? std::make_optional<StreamScope>(stream) : std::nullopt;
      running.process(chunk, {.segments = heads ? std::optional(heads->slice(first, end)) : std::nullopt,
                              .out = output.slice(first, end)});
      stream.synchronize();
      first = end;
    }
    EXPECT_EQ(running.count(), length);
    EXPECT_TRUE(
        same_bits(output, model_scan(host, {.exclusive = exclusive, .segments = heads, .initial = 0.1})))
        << seed;
  }
}

TEST_P(Scan, GivesTriangularNumbers) {
  for (const int64_t length : {1 << 12, (1 << 12) + 1, 92'683, 1 << 24, (1 << 24) + 1}) {
    std::vector<uint32_t> counting(length);
    std::iota(counting.begin(), counting.end(), 0U);
    const auto sums = scan(Array::from(counting).to(device), {.dtype = DType::uint32}).to_vector<uint32_t>();
    for (uint64_t i = 0; i < sums.size(); ++i)
      ASSERT_EQ(sums[i], static_cast<uint32_t>(i * (i + 1) / 2)) << i;
  }
}

TEST_P(Scan, CountsPastWhereALoopSticks) {
  const Array sums = scan(Array::from(std::vector<float>(1 << 25, 1)).to(device));
  EXPECT_EQ(sums.slice(sums.size() - 1, sums.size()).item<float>(), 0x1p25F);
  EXPECT_THAT(scan(vector_of(DType::float32, {1, 0x1p-24, 0x1p-24, 0})).to_vector<float>(),
              ::testing::Each(1.0F));
}

TEST_P(Scan, WidensNarrowIntegers) {
  for (const DType dtype : {DType::int8, DType::uint16, DType::int32, DType::uint32}) {
    for (const int64_t offset : {0, 1}) {
      const Array host = random_array({70'001}, dtype, 11).slice(offset, 70'001);
      std::vector<int64_t> sums;
      detail::visit_dtype(dtype, [&]<class T>(T) {
        for (const T term : host.to_vector<T>())
          sums.push_back((sums.empty() ? 0 : sums.back()) + static_cast<int64_t>(term));
      });
      const Array input = random_array({70'001}, dtype, 11).to(device).slice(offset, 70'001);
      for_each_simd_target(device, [&] {
        EXPECT_TRUE(same_bits(scan(input, {.dtype = DType::int64}), Array::from(sums)));
        EXPECT_EQ(sum(input, {.dtype = DType::int64}).item<int64_t>(), sums.back());
      });
    }
  }
}

TEST_P(Scan, MatchesTheReferenceIntegers) {
  ISOKERN_NEEDS_DATA();
  const Array table = load_npy(data_folder() / "reference/dispatch/scan_u32.npy");
  EXPECT_TRUE(same_bits(scan(row(table, 0), {.dtype = DType::uint32}), row(table, 1)));
  EXPECT_TRUE(
      same_bits(scan(row(table, 0), {.segments = row(table, 2), .dtype = DType::uint32}), row(table, 3)));
  for (const auto& fields : reference_csv("dispatch/triangular.csv")) {
    std::vector<uint32_t> counting(std::stoll(fields[0]));
    std::iota(counting.begin(), counting.end(), 0U);
    const Array sums = scan(Array::from(counting), {.dtype = DType::uint32});
    EXPECT_EQ(sums.data<uint32_t>()[sums.size() - 1], std::stoul(fields[1]));
    EXPECT_EQ(sum(sums, {.dtype = DType::uint32}).item<uint32_t>(), std::stoul(fields[2]));
  }
}

TEST_P(Scan, StaysWithinItsErrorBound) {
  ISOKERN_NEEDS_DATA();
  for (const char* name : {"scan_f32.npy", "scan_f64.npy"}) {
    const Array table = load_npy(data_folder() / "reference/dispatch" / name);
    if (computable(table.dtype()) != table.dtype()) continue;
    detail::visit_float(table.dtype(), [&]<class T>(T) {
      const auto terms = row(table, 0).to_vector<T>();
      const auto exact = row(table, 1).to_vector<T>();
      const auto sums = scan(row(table, 0)).to_vector<T>();
      double magnitudes = 0;
      for (size_t i = 0; i < terms.size(); ++i) {
        magnitudes += std::abs(terms[i]);
        const auto depth = static_cast<double>(std::bit_width(i));
        ASSERT_NEAR(sums[i], exact[i], (depth + 1) * std::numeric_limits<T>::epsilon() / 2 * magnitudes) << i;
      }
    });
  }
}

TEST_P(Scan, IsSafeFromSeveralThreads) {
  const Array host = random_array({400'000}, DType::float32, 9);
  const Array expected = model_scan(host);
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      const StreamScope scope{Stream(device)};
      for (int repeat = 0; repeat < 5; ++repeat) EXPECT_TRUE(same_bits(scan(host.to(device)), expected));
    });
  }
}

TEST(ScanOnCpu, TakesShortLinesAndFewColumnsEitherWayRound) {
  for (const int64_t few : {2, 3, 4, 5, 9, 17, 33, 50, 100}) {
    for (const DType dtype : {DType::float32, DType::float64}) {
      const Array packed = random_array({40'000 / few, few}, dtype, few);
      for (const Array& view : {packed, packed.transpose({1, 0})}) {
        for (const int axis : {0, 1}) {
          const ScanOptions options{.exclusive = few % 3 == 0, .axis = axis, .device = "cpu"};
          const Array expected = model_scan(view.contiguous(), options);
          for_each_simd_target("cpu", [&] { EXPECT_TRUE(same_bits(scan(view, options), expected)) << few; });
        }
      }
    }
  }
}

TEST(ScanThreads, DoNotChangeTheBits) {
  const Array input = random_array({5'000'001}, DType::float32, 10);
  const Array expected = scan(input, {.device = "serial"});
  for (const int count : {1, 2, 9, 65}) {
    set_threads(count);
    EXPECT_TRUE(same_bits(scan(input, {.device = "cpu"}), expected)) << count;
  }
  set_threads(std::nullopt);
}

TEST(ScanArguments, AreCheckedWithAReason) {
  const Array input = Array::zeros({2, 3}, DType::int32);
  const Array flat = input.reshape({6});
  EXPECT_ERROR(scan(Array::zeros({2}, DType::complex64), {.op = Op::max}), InvalidArgument,
               "the dtype complex64 is not supported");
  EXPECT_ERROR(scan(input, {.axis = 2}), InvalidArgument, "axis 2 does not exist; the input has 2 axes");
  EXPECT_ERROR(scan(input, {.op = Op::argmin}), InvalidArgument, "sum, min or max");
  EXPECT_ERROR(scan(input, {.segments = Array::zeros({2}, DType::boolean)}), InvalidArgument,
               "(2, 3) or (3,)");
  EXPECT_ERROR(scan(input, {.segments = Array::zeros({3}, DType::float32)}), InvalidArgument,
               "bool or integers");
  EXPECT_ERROR(scan(input, {.initial = 0.5}), InvalidArgument, "int64 cannot hold the initial value 0.5");
  EXPECT_ERROR(scan(input, {.initial = int64_t{1} << 31, .dtype = DType::int32}), InvalidArgument,
               "cannot hold");
  EXPECT_ERROR(scan(input, {.out = flat}), InvalidArgument, "out must be int32 of shape (2, 3)");
  EXPECT_ERROR(scan(flat.slice(0, 4), {.out = flat.slice(1, 5)}), InvalidArgument, "overlaps");

  EXPECT_ERROR(scan(flat, {.out = Array::wrap(flat.raw_data(), {6}, DType::int32, {}, {0})}), InvalidArgument,
               "out is broadcast");
  EXPECT_ERROR(scan(input, {.out = Array::wrap(flat.raw_data(), {2, 3}, DType::int32, {}, {2, 1})}),
               InvalidArgument, "overlaps itself");
  EXPECT_ERROR(scan(Array(), {.initial = 1e300}), InvalidArgument, "float32 cannot hold");
  EXPECT_ERROR(RunningScan({.op = Op::argmax}), InvalidArgument, "sum, min or max");

  RunningScan running;
  running.process(flat);
  EXPECT_ERROR(running.process(input), InvalidArgument, "must be a vector");
  EXPECT_ERROR(running.process(Array::zeros({1}, DType::int64)), InvalidArgument,
               "the earlier ones were int32");
  EXPECT_ERROR(running.process(flat, {.segments = flat}), InvalidArgument, "every chunk or with none");
}

}  // namespace
}  // namespace isokern::testing
