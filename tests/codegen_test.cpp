#include <cstring>
#include <numeric>

#include "backends/dispatch.hpp"
#include "codegen/executable.hpp"
#include "codegen/register.hpp"
#include "isokern/detail/threads.hpp"
#include "support/arrays.hpp"
#include "support/code_model.hpp"
#include "support/devices.hpp"
#include "support/random_code.hpp"

namespace isokern::testing {
namespace {

namespace codegen = detail::codegen;
using codegen::Code;
using detail::math::Register;

std::shared_ptr<const codegen::Executable> compile_code(const Device& device, const Code& code) {
  return detail::kernels_for<codegen::Compiler>(device).compile(device, code);
}

/// An operand of a launch, within memory that has room on both sides.
struct CodeOperand {
  Array host;
  Shape strides;
  int64_t start;

  char* bytes() const { return static_cast<char*>(host.raw_data()); }

  int64_t offset_of(int64_t index, const Shape& extents) const {
    int64_t offset = start;
    for (size_t axis = extents.size(); axis-- > 0; index /= extents[axis])
      offset += index % extents[axis] * strides[axis];
    return offset;
  }

  codegen::Strided within(const Array& memory) const {
    return {static_cast<char*>(memory.raw_data()) + start * itemsize(memory.dtype()), strides};
  }
};

/// Random data in random layouts for a code, and what the model makes of it.
class CodeTrial {
 public:
  CodeTrial(const Code& code, const std::vector<DType>& parameter_types, const Shape& extents, bool is_packed,
            uint64_t seed)
      : code_(code), extents_(extents), is_packed_(is_packed), random_(seed) {
    for (const auto& dtype : code.inputs) inputs_.push_back(operand(dtype.value_or(DType::int64), true));
    for (const Code::Output& output : code.outputs) outputs_.push_back(operand(output.dtype, false));
    for (const DType dtype : code.tables) tables_.push_back(noise(RandomCode::kTableSize, dtype));
    for (const DType type : parameter_types)
      parameters_.push_back(type == DType::boolean ? random_() % 2 : awkward_bits(type, random_));
    predict();
  }

  void check(const Device& device, const codegen::Executable& executable) const {
    std::vector<Array> held, results;
    std::vector<codegen::Strided> inputs, outputs;
    std::vector<codegen::Table> tables;
    for (size_t k = 0; k < inputs_.size(); ++k) {
      const CodeOperand& input = inputs_[k];
      inputs.push_back(code_.inputs[k]
                           ? input.within(held.emplace_back(input.host.to(device)))
                           : codegen::Strided{nullptr, input.strides, kCountedFrom + input.start});
    }
    for (const CodeOperand& output : outputs_)
      outputs.push_back(output.within(results.emplace_back(copy_on(device, output.host))));
    tables.reserve(tables_.size());
    for (const Array& table : tables_)
      tables.push_back({held.emplace_back(table.to(device)).raw_data(), table.size()});
    executable.run(device, {.extents = extents_,
                            .inputs = inputs,
                            .outputs = outputs,
                            .tables = tables,
                            .parameters = parameters_});
    for (size_t k = 0; k < results.size(); ++k) {
      ASSERT_TRUE(same_bits(results[k].to(Device()), expected_[k]))
          << "output " << k << " over " << ::testing::PrintToString(extents_);
    }
  }

 private:
  static constexpr int64_t kCountedFrom = (int64_t{3} << 32) - 100;

  static Array copy_on(const Device& device, const Array& host) {
    const Array result = Array::empty(host.shape(), host.dtype(), device);
    copy(result, host);
    return result;
  }

  Array noise(int64_t size, DType dtype) {
    const Array array = Array::empty({size}, detail::is_half(dtype) ? DType::uint16 : dtype);
    for (int64_t i = 0; i < size; ++i) {
      const uint64_t bits = awkward_bits(dtype, random_);
      std::memcpy(static_cast<char*>(array.raw_data()) + i * itemsize(dtype), &bits, itemsize(dtype));
    }
    return array;
  }

  /// Its axes may be in any order, reversed, spaced out and, for an input, broadcast.
  CodeOperand operand(DType dtype, bool is_input) {
    const bool is_packed = is_packed_ || random_() % 4 == 0;
    const auto happens = [&](int odds) { return !is_packed && random_() % odds == 0; };
    Shape order(extents_.size()), strides(extents_.size());
    for (size_t k = 0; k < order.size(); ++k) order[k] = order.size() - 1 - k;
    for (size_t k = 1; k < order.size(); ++k) std::swap(order[k], order[happens(3) ? random_() % k : k]);
    int64_t size = happens(4) ? 2 : 1;
    int64_t start = random_() % 4;
    for (const int64_t axis : order) {
      if (is_input && happens(4)) continue;
      strides[axis] = happens(6) ? -size : size;
      if (strides[axis] < 0) start += size * (extents_[axis] - 1);
      size = size * extents_[axis] + happens(4);
    }
    return {noise(size + 8, dtype), strides, start};
  }

  void predict() {
    std::vector<const char*> tables;
    tables.reserve(tables_.size());
    for (const Array& table : tables_) tables.push_back(static_cast<const char*>(table.raw_data()));
    for (const CodeOperand& output : outputs_) expected_.push_back(copy_on(Device(), output.host));
    CodeModel model(code_, parameters_, tables);
    std::vector<uint64_t> loaded(inputs_.size());
    const int64_t size = std::accumulate(extents_.begin(), extents_.end(), int64_t{1}, std::multiplies());
    for (int64_t index = 0; index < size; ++index) {
      for (size_t k = 0; k < inputs_.size(); ++k) {
        const int64_t offset = inputs_[k].offset_of(index, extents_);
        loaded[k] = code_.inputs[k] ? CodeModel::load(code_.inputs[k].value(), inputs_[k].bytes(), offset)
                                    : kCountedFrom + offset;
      }
      const std::vector<uint64_t>& values = model.evaluate(loaded);
      for (size_t k = 0; k < outputs_.size(); ++k) {
        const int64_t bytes = itemsize(expected_[k].dtype());
        std::memcpy(
            static_cast<char*>(expected_[k].raw_data()) + outputs_[k].offset_of(index, extents_) * bytes,
            &values[code_.outputs[k].value], bytes);
      }
    }
  }

  const Code& code_;
  Shape extents_;
  bool is_packed_;
  std::mt19937_64 random_;
  std::vector<CodeOperand> inputs_, outputs_;
  std::vector<Array> tables_, expected_;
  std::vector<uint64_t> parameters_;
};

class Codegen : public DeviceTest {
 protected:
  /// Those of `dtypes` that the device computes to the bit.
  std::vector<DType> exact(std::vector<DType> dtypes) const {
    std::erase_if(dtypes, [&](DType dtype) {
      const bool is_real = detail::is_float(dtype) && !detail::is_half(dtype);
      return is_real && (device.kind() == DeviceKind::webgpu || !is_available(device.name(), dtype));
    });
    return dtypes;
  }

  /// Runs one random code on packed operands of the first shape, and in random layouts over the others.
  void check_random_code(uint64_t seed, const std::vector<DType>& stored, int statements,
                         const std::vector<Shape>& shapes) {
    SCOPED_TRACE(seed);
    RandomCode writer(seed, exact(stored));
    const Code code = writer.write(statements);
    std::vector<CodeTrial> trials;
    trials.reserve(shapes.size());
    for (const Shape& extents : shapes)
      trials.emplace_back(code, writer.types(), extents, trials.empty(), seed + trials.size());
    for_each_simd_target(device, [&] {
      const auto executable = compile_code(device, code);
      for (const CodeTrial& trial : trials) trial.check(device, *executable);
    });
  }

  const std::vector<DType> wide_types = {DType::boolean, DType::int32,   DType::uint32, DType::int64,
                                         DType::uint64,  DType::float32, DType::float64};
  const std::vector<DType> narrow_types = {DType::boolean, DType::int8,    DType::uint8,   DType::int16,
                                           DType::uint16,  DType::float16, DType::bfloat16};
};

TEST_P(Codegen, LargeRandomCodeMatchesTheModel) {
  for (uint64_t seed = 0; seed < (device.is_gpu() ? 1 : 6); ++seed)
    check_random_code(seed, wide_types, device.is_gpu() ? 600 : 1500, {{333}, {1}, {5, 7}});
}

TEST_P(Codegen, EveryStoredDtypeInEveryLayout) {
  const std::vector<Shape> shapes = {
      {4099},    {1},      {2},           {777},       {700, 3},          {3, 700},
      {67, 300}, {5, 256}, {9, 1, 31, 5}, {2, 3, 130}, {2, 3, 2, 5, 2, 3}};
  check_random_code(10, narrow_types, 60, shapes);
  check_random_code(11, wide_types, 10, shapes);
}

// Large enough for CUDA's patches, with edges in both directions.
TEST_P(Codegen, ALargeTransposedInput) {
  constexpr int64_t kBatches = 2, kRows = 701, kColumns = 779, kSize = kBatches * kRows * kColumns;
  codegen::CodeBuilder builder;
  const auto stored = Register<uint32_t>::named(builder.input(DType::uint32));
  const auto counted = Register<int64_t>::named(builder.input(std::nullopt));
  builder.output(DType::uint32, (stored * 7U + convert<uint32_t>(counted)).id());
  std::vector<uint32_t> words(kSize), expected;
  std::iota(words.begin(), words.end(), 0);
  for (int64_t i = 0; i < kSize; ++i) {
    const int64_t column = i % kColumns, row = i / kColumns % kRows, batch = i / (kColumns * kRows);
    expected.push_back(7 * words[(batch * kColumns + column) * kRows + kRows - 1 - row] + i + 5);
  }
  const Array source = Array::from(words).to(device), out = Array::zeros({kSize}, DType::uint32, device);
  const Shape packed{kRows * kColumns, kColumns, 1};
  const codegen::Strided inputs[] = {
      {static_cast<uint32_t*>(source.raw_data()) + kRows - 1, {kRows * kColumns, -1, kRows}},
      {nullptr, packed, 5}};
  const codegen::Strided output{out.raw_data(), packed};
  compile_code(device, builder.finish())
      ->run(device, {{kBatches, kRows, kColumns}, inputs, {&output, 1}, {}, {}});
  EXPECT_TRUE(same_bits(out, Array::from(expected)));
}

TEST_P(Codegen, FaultsComeFromTheElementsOfTheirRegion) {
  codegen::CodeBuilder builder;
  const auto index = Register<int64_t>::named(builder.input(std::nullopt));
  const auto bad = Register<int64_t>::named(builder.parameter(DType::int64));
  Register<int64_t> result = index;
  const auto report = [&] {
    builder.emit({.opcode = codegen::Opcode::fault,
                  .a = (index == bad).id(),
                  .b = (index << 33).id(),
                  .immediate = 5});
    result = -index;
  };
  only_if((index & 1) == 1, report, result);
  builder.output(DType::int64, result.id());
  const Code code = builder.finish();
  for_each_simd_target(device, [&] {
    const auto executable = compile_code(device, code);
    for (const uint64_t chosen : {1, 2, 11, 61, 998, 999, 1001}) {
      const Array out = Array::empty({1000}, DType::int64, device);
      const Array fault = Array::zeros({2}, DType::uint64, device);
      const codegen::Strided input{nullptr, {1}}, output{out.raw_data(), {1}};
      executable->run(device, {{1000},
                               {&input, 1},
                               {&output, 1},
                               {},
                               {&chosen, 1},
                               static_cast<codegen::Fault*>(fault.raw_data())});
      const auto reported = std::bit_cast<codegen::Fault>(
          *reinterpret_cast<const uint64_t (*)[2]>(fault.to_vector<uint64_t>().data()));
      const bool is_met = chosen % 2 == 1 && chosen < 1000;
      EXPECT_EQ(reported.is_taken != 0, is_met) << chosen;
      EXPECT_EQ(reported.code, is_met ? 5 : 0);
      EXPECT_EQ(reported.value, is_met ? chosen << 33 : 0);
    }
  });
}

ISOKERN_ON_EVERY_DEVICE(Codegen);

class CpuCodegen : public Codegen {};

// Short codes run several vectors at once, and keep them in registers.
TEST_P(CpuCodegen, SmallRandomCodesMatchTheModel) {
  for (uint64_t seed = 100; seed < 400; ++seed) {
    const DType type = wide_types[1 + seed % 6];
    check_random_code(seed, {type, DType::boolean, seed % 4 == 0 ? wide_types[1 + seed / 4 % 6] : type},
                      3 + seed % 40, {{200}});
  }
}

TEST_P(CpuCodegen, HugeCodeMatchesTheModel) { check_random_code(1000, wide_types, 20'000, {{19}}); }

TEST_P(CpuCodegen, LongLoopsKeepTheirValuesAndCanBeInterrupted) {
  codegen::CodeBuilder builder;
  const auto limit = Register<int64_t>::named(builder.input(DType::int64));
  Register<int64_t> turn = int64_t{0};
  repeat_while([&] { return turn < limit; }, [&] { turn = turn + 1; }, turn);
  builder.output(DType::int64, turn.id());
  const Code code = builder.finish();
  for_each_simd_target(device, [&] {
    const auto in_place = [&](std::vector<int64_t> limits) {
      const codegen::Strided both{limits.data(), {1}};
      compile_code(device, code)->run(device, {{std::ssize(limits)}, {&both, 1}, {&both, 1}, {}, {}});
      return limits;
    };
    int polls = 0;
    const auto check = [&] {
      if (++polls == 5) throw InvalidArgument("interrupted");
    };
    const detail::InterruptScope scope(check);
    EXPECT_THAT(in_place({3, 50'000, -1, 20'000}), ::testing::ElementsAre(3, 50'000, 0, 20'000));
    EXPECT_ERROR(in_place({3, INT64_MAX}), InvalidArgument, "interrupted");
  });
}

ISOKERN_ON(CpuCodegen, "serial");

}  // namespace
}  // namespace isokern::testing
