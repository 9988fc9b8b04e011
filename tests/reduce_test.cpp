#include <algorithm>
#include <bit>
#include <cmath>

#include "isokern/detail/exact_sum.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace isokern::testing {
namespace {

constexpr std::array kOps = {Op::sum, Op::min, Op::max, Op::argmin, Op::argmax};

Array scalar_of(DType dtype, const std::string& text) {
  return vector_of(dtype, parse_numbers(text)).reshape({});
}

DType short_dtype(const std::string& name) { return name == "f32" ? DType::float32 : DType::float64; }

/// The exact sum a term at a time, which the reference files check and the fast paths must match.
Array plain_exact_sum(const Array& terms) {
  Array result = Array::empty({}, terms.dtype());
  detail::visit_float(terms.dtype(), [&]<class T>(T) {
    detail::ExactSum<T> sum{};
    for (const T term : terms.to_vector<T>()) sum.add(term);
    *result.data<T>() = sum.rounded();
  });
  return result;
}

class Reduce : public DeviceTest {
 protected:
  void expect_result(const Array& host, Op op, const ReduceOptions& options, const Array& expected) {
    const Array input = host.to(device);
    if (computable(host.dtype()) != host.dtype()) {
      EXPECT_ERROR(reduce(input, op, options), Unsupported, "has no float64");
      return;
    }
    for_each_simd_target(device, [&] {
      EXPECT_TRUE(same_bits(reduce(input, op, options), expected)) << op_name(op) << " of " << host.size();
    });
  }

  void expect_exact(const Array& host, const Array& expected) {
    expect_result(host, Op::sum, {.exact = true}, expected);
    EXPECT_TRUE(same_bits(plain_exact_sum(host), expected));
  }
};
ISOKERN_ON_EVERY_DEVICE(Reduce);

TEST_P(Reduce, FollowsTheDocumentedOrderAtEveryBoundary) {
  for (const int64_t length : boundary_lengths()) {
    for (const DType dtype : wide_dtypes()) {
      const Array host = random_array({length + 1}, dtype, length).slice(length % 2, length + length % 2);
      for (const Op op : kOps) {
        if (length > 0 || op == Op::sum)
          expect_result(host, op, {.dtype = op == Op::sum ? std::optional(dtype) : std::nullopt},
                        model_reduce(host, op));
      }
    }
  }
}

TEST_P(Reduce, RunsAlongEachAxis) {
  for (const Shape& shape : std::vector<Shape>{
           {3, 5, 7}, {2, 70, 9}, {301, 130}, {2, 200'001}, {70'001, 3}, {70, 4200}, {4200, 9}}) {
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      for (const Op op : kOps) {
        const Array host = random_array(shape, op == Op::min ? DType::uint64 : DType::float32, axis);
        expect_result(host, op, {.axis = axis}, model_reduce(host, op, axis));
      }
    }
  }
}

TEST_P(Reduce, PicksTheFirstOfEqualsAndOfNans) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    const Array host =
        awkward_floats(70'000, seed % 4 < 2 ? DType::float32 : computable(DType::float64), seed);
    for (const Op op : kOps) expect_result(host, op, {}, model_reduce(host, op));
  }
  const Array zeros = vector_of(computable(DType::float64), std::vector(1000, -0.0));
  expect_result(zeros, Op::sum, {}, zeros.slice(0, 1).reshape({}));
}

/// Along all axes, and along all but the last, of the view that has the axes of `packed` in this order.
void expect_model_of_view(const Array& packed, const Shape& order, Op op) {
  const Array view = packed.transpose(order);
  Shape leading = order;
  std::ranges::sort(leading);
  leading.pop_back();
  const int64_t columns = view.shape().back();
  const Array total = model_reduce(view.contiguous(), op);
  const Array totals = model_reduce(view.contiguous().reshape({view.size() / columns, columns}), op, 0);
  for_each_simd_target("cpu", [&] {
    EXPECT_TRUE(same_bits(reduce(view, op, {.device = "cpu"}), total)) << op_name(op) << packed.size();
    EXPECT_TRUE(same_bits(reduce(view, op, {.axis = Axes(leading), .device = "cpu"}), totals))
        << op_name(op) << packed.size();
  });
}

TEST(ReduceOnCpu, FollowsTheLogicalOrderOfPermutedViews) {
  const std::vector<std::pair<Shape, Shape>> views = {{{3, 9001}, {1, 0}},
                                                      {{9001, 3}, {1, 0}},
                                                      {{33, 1500}, {1, 0}},
                                                      {{1024, 70}, {1, 0}},
                                                      {{301, 299}, {1, 0}},
                                                      {{20'001, 2}, {0, 1}},
                                                      {{41, 23, 37}, {2, 1, 0}},
                                                      {{150, 190, 2}, {1, 0, 2}},
                                                      {{90, 70, 5}, {1, 0, 2}},
                                                      {{20, 30, 47}, {1, 0, 2}},
                                                      {{13, 11, 17, 19}, {3, 1, 2, 0}}};
  for (const auto& [shape, order] : views) {
    for (const DType dtype : {DType::float32, DType::float64}) {
      const Array packed = random_array(shape, dtype, 1);
      for (const Op op : {Op::sum, Op::max, Op::argmin}) expect_model_of_view(packed, order, op);
    }
  }
}

TEST(ReduceOnCpu, PicksTheZeroThatIsFirstInTheView) {
  const Array packed = vector_of(DType::float32, std::vector(200 * 300, 1.0)).reshape({200, 300});
  packed.data<float>()[250] = -0.0F;
  packed.data<float>()[100 * 300 + 7] = 0.0F;
  EXPECT_TRUE(std::signbit(min(packed, {.device = "cpu"}).item<float>()));
  EXPECT_FALSE(std::signbit(min(packed.transpose({1, 0}), {.device = "cpu"}).item<float>()));
}

TEST_P(Reduce, HandlesNothing) {
  EXPECT_TRUE(same_bits(sum(Array::zeros({0, 2}, DType::float32, device), {.axis = 0}),
                        vector_of(DType::float32, {0, 0})));
  EXPECT_EQ(max(Array::zeros({0, 2}, DType::float32, device), {.axis = 1}).shape(), Shape{0});
  EXPECT_ERROR(argmin(Array::zeros({0}, DType::int32)), InvalidArgument, "argmin: there are no elements");
  EXPECT_ERROR(min(Array::zeros({1}, DType::int32), {.exact = true}), InvalidArgument, "sums alone");
  EXPECT_ERROR(RunningReduce().result(), InvalidArgument, "add a chunk");
}

TEST_P(Reduce, StreamsLargeHostArrays) {
  const Array host = random_array({2, 9'000'001}, DType::float32, 1);
  for (const Op op : {Op::sum, Op::argmax}) {
    EXPECT_TRUE(same_bits(reduce(host, op), model_reduce(host, op)));
    EXPECT_TRUE(same_bits(reduce(host, op, {.axis = 1}), model_reduce(host, op, 1)));
  }
  expect_result(host, Op::sum, {}, model_reduce(host, Op::sum));
  EXPECT_TRUE(same_bits(sum(host, {.exact = true}), plain_exact_sum(host)));
}

TEST_P(Reduce, ContinuesAtAnySplit) {
  const int64_t length = 700'001;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const Array host =
        random_array({length}, seed % 2 == 0 ? DType::float32 : computable(DType::float64), seed);
    const Array input = host.to(device);
    const bool exact = seed >= 10;
    const Op op = kOps.at(seed / 2 % 5);
    RunningReduce running({.op = op, .exact = exact});
    for (int64_t first = 0, step = 0; first < length; ++step) {
      const uint64_t bits = detail::random_bits(seed, step);
      const int64_t end =
          std::min<int64_t>(length, first + static_cast<int64_t>((bits >> 8) % (1U << bits % 19)));
      running.add((step % 3 == 0 ? host : input).slice(first, end));
      first = end;
    }
    EXPECT_TRUE(same_bits(running.result(), exact ? plain_exact_sum(host) : model_reduce(host, op))) << seed;
  }
}

TEST_P(Reduce, SumsExactlyOverAnyRange) {
  // Each term is cancelled by a later one, so that the answer is in the bits that a wide range would lose.
  for (const DType dtype : {DType::float32, DType::float64}) {
    if (computable(dtype) != dtype) continue;
    for (const int octaves : {1, 30, 60, 127}) {
      detail::visit_float(dtype, [&]<class T>(T) {
        auto terms = random_array({150'001}, dtype, octaves, octaves).to_vector<T>();
        for (T& term : terms)
          term = std::ldexp(term, octaves == 60 ? std::numeric_limits<T>::max_exponent : 0);
        for (size_t i = 0; i < 150'001; ++i) terms.push_back(-terms[(i * 7919) % 150'001]);
        terms.insert(terms.begin() + 777, 3 * std::numeric_limits<T>::denorm_min());
        expect_exact(Array::from(terms), Array::from(std::vector<T>{terms[777]}).reshape({}));
      });
    }
  }
}

TEST_P(Reduce, SumsExactlyAlongAnAxis) {
  for (const Shape& shape : std::vector<Shape>{{3, 20'001}, {2000, 37}, {9000, 600}}) {
    const Array host =
        random_array(shape, shape[0] == 2000 ? computable(DType::float64) : DType::float32, 2, 100);
    const Array transposed =
        Array::wrap(host.raw_data(), {shape[1], shape[0]}, host.dtype(), {}, {1, shape[1]});
    const Array expected = Array::empty({shape[0]}, host.dtype());
    for (int64_t row = 0; row < shape[0]; ++row)
      copy(expected.slice(row, row + 1), plain_exact_sum(host.slice(row, row + 1)).reshape({1}));
    expect_result(host, Op::sum, {.axis = 1, .exact = true}, expected);
    expect_result(transposed, Op::sum, {.axis = 0, .exact = true}, expected);
  }
}

TEST_P(Reduce, MatchesTheReferenceSums) {
  ISOKERN_NEEDS_DATA();
  for (const auto& fields : reference_csv("dispatch/sums.csv")) {
    SCOPED_TRACE(fields[0]);
    const Array terms = load_npy(data_folder() / "reference/dispatch" / fields[0]);
    expect_exact(terms, scalar_of(terms.dtype(), fields[2]));
    if (computable(terms.dtype()) != terms.dtype()) continue;
    detail::visit_float(terms.dtype(), [&]<class T>(T) {
      const auto depth = static_cast<double>(std::bit_width<uint64_t>(terms.size() - 1));
      EXPECT_NEAR(sum(terms).item<T>(), parse_numbers(fields[2])[0],
                  (depth + 1) * std::numeric_limits<T>::epsilon() / 2 * std::stod(fields[4]));
    });
  }
  for (const auto& fields : reference_csv("dispatch/sums_small.csv")) {
    SCOPED_TRACE(fields[1]);
    const DType dtype = short_dtype(fields[0]);
    std::vector<double> terms = parse_numbers(fields[1]);
    expect_exact(vector_of(dtype, terms), scalar_of(dtype, fields[2]));
    terms.resize(5000, -0.0);
    expect_exact(vector_of(dtype, terms), scalar_of(dtype, fields[2]));
  }
  for (const auto& fields : reference_csv("dispatch/sums_formula.csv")) {
    std::vector<double> terms(std::stoll(fields[2]), std::stod(fields[1]));
    for (size_t i = 0; fields[1] == "1/(i+1)" && i < terms.size(); ++i)
      terms[i] = 1 / static_cast<double>(i + 1);
    expect_exact(vector_of(short_dtype(fields[0]), terms), scalar_of(short_dtype(fields[0]), fields[3]));
  }
}

TEST_P(Reduce, MatchesTheReferenceExtremes) {
  ISOKERN_NEEDS_DATA();
  for (const auto& fields : reference_csv("dispatch/extrema.csv")) {
    const DType dtype = parse_dtype(fields[0]);
    std::string repeated;
    for (int repeat = 0; repeat < std::stoi(fields[2]); ++repeat) repeated += fields[1] + " ";
    const Array values = vector_of(dtype, parse_numbers(repeated));
    expect_result(values, Op::min, {}, scalar_of(dtype, fields[3]));
    expect_result(values, Op::argmin, {}, scalar_of(DType::int64, fields[4]));
    expect_result(values, Op::max, {}, scalar_of(dtype, fields[5]));
    expect_result(values, Op::argmax, {}, scalar_of(DType::int64, fields[6]));
  }
}

}  // namespace
}  // namespace isokern::testing
