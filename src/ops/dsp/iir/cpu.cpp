#include <algorithm>

#include "backends/cpu/moves/box.hpp"
#include "core/dtypes.hpp"
#include "isokern/detail/threads.hpp"
#include "math/cpu_targets.hpp"
#include "ops/dsp/iir/kernels.hpp"
#include "ops/dsp/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/dsp/iir/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "math/reals-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

using dialect::displaced;
using dialect::min;
using dialect::select;
using dialect::u32;
using iir::Iir;

// A loop over a state becomes vector code only if it is left whole.
#pragma push_macro("UNROLL")
#undef UNROLL
#define UNROLL _Pragma("GCC unroll 1")
#include "ops/dsp/iir/scalar_kernels.inc"
#pragma pop_macro("UNROLL")

/// Blocks of one length that lie equally far apart, one for each lane.
struct Bundle {
  int64_t line;
  int64_t block;
  int64_t count;
  bool is_along_lines;
};

template <class T, u32 SECTIONS, u32 ORDER>
struct Cascade : VectorReals<T> {
  using Base = VectorReals<T>;
  using Base::fma;
  using Base::fnma;
  using Base::kCount;
  using typename Base::real;
  static constexpr int64_t kStates = SECTIONS * ORDER;

#include "ops/dsp/iir/cascade.cl"

  HWY_INLINE void add_products(const T* tile, int64_t count, const T* basis) {
    for (int64_t i = 0; i < count; ++i) {
      const real x = Base::load(tile + i * kCount);
      UNROLL
      for (int64_t k = 0; k < kStates; ++k)
        delays[k] = fma(Base::literal(basis[i * kStates + k]), x, delays[k]);
    }
  }

  /// Between the lanes' rows of a tile and their blocks.
  static void transpose(const T* from, T* to, const moves::Axis& lanes, const moves::Axis& samples,
                        const moves::FarSide& far) {
    moves::Box box;
    box.add(lanes);
    box.add(samples);
    moves::move_box(moves::merged(box), sizeof(T), reinterpret_cast<const char*>(from),
                    reinterpret_cast<char*>(to), far);
  }

  static void run(const iir::Job& job, const Bundle& bundle) {
    const Iir& shape = job.shape;
    const auto step_of = [&](int64_t of_line, int64_t of_block) {
      return bundle.is_along_lines ? of_line : of_block;
    };
    const auto first_of = [&](int64_t of_line, int64_t of_block) {
      return bundle.line * of_line + bundle.block * of_block;
    };
    const int64_t length = std::min<int64_t>(iir::kBlock, shape.length - bundle.block * iir::kBlock);
    const int64_t stride = step_of(shape.length, iir::kBlock);
    const int64_t bytes = int64_t{shape.lines} * shape.length * sizeof(T);
    Cascade cascade;
    for (size_t k = 0; k < std::size(cascade.weights); ++k)
      cascade.weights[k] = Base::literal(static_cast<const T*>(job.table)[k]);
    // Spare lanes start from zero, or they would decay through the slow subnormal numbers.
    for (int64_t k = 0; k < kStates; ++k) {
      cascade.delays[k] = job.starts == nullptr
                              ? Base::literal(0)
                              : Base::load(static_cast<const T*>(job.starts) +
                                               first_of(shape.start_pitch, 1) * 2 * kStates + k,
                                           bundle.count, step_of(shape.start_pitch, 1) * 2 * kStates, T{0});
    }
    HWY_ALIGN T tile[tuning::iir::kTileSamples * kCount];
    for (int64_t done = 0; done < length; done += tuning::iir::kTileSamples) {
      const int64_t count = std::min(tuning::iir::kTileSamples, length - done);
      const int64_t first = first_of(shape.length, iir::kBlock) + done;
      if (bundle.count < kCount) std::fill_n(tile, count * kCount, T{0});
      transpose(static_cast<const T*>(job.input) + first, tile, {bundle.count, stride, 1}, {count, 1, kCount},
                {true, bytes});
      if (job.output == nullptr) {
        cascade.add_products(tile, count, static_cast<const T*>(job.table) + done * kStates);
        continue;
      }
      for (int64_t i = 0; i < count; ++i)
        Base::store(cascade.filtered(Base::load(tile + i * kCount)), tile + i * kCount);
      transpose(tile, static_cast<T*>(job.output) + first, {bundle.count, 1, stride}, {count, kCount, 1},
                {false, bytes});
    }
    T* const ends = static_cast<T*>(job.ends) + first_of(shape.parts, 1) * 2 * kStates;
    for (int64_t k = 0; k < 2 * kStates; ++k)
      Base::store(k < kStates ? cascade.delays[k] : Base::literal(0), ends + k, bundle.count,
                  step_of(shape.parts, 1) * 2 * kStates);
  }
};

/// A line's whole blocks fill bundles. Those that are left over join the same blocks of other lines.
template <class T>
void run_bundles(const Device& device, const iir::Job& job, void (*run)(const iir::Job&, const Bundle&)) {
  constexpr int64_t kLanes = VectorReals<T>::kCount;
  const int64_t lines = job.shape.lines;
  const int64_t whole = job.shape.length / iir::kBlock;
  const int64_t line_bundles = ceil_div(lines, kLanes);
  const int64_t along_blocks = whole % kLanes * line_bundles > lines ? whole : whole / kLanes * kLanes;
  const int64_t block_bundles = ceil_div(along_blocks, kLanes);
  const int64_t count = lines * block_bundles + (job.shape.parts - along_blocks) * line_bundles;
  for_each_task(threads_for(device, lines * job.shape.length, tuning::iir::kGrainSamples), count,
                [&](int64_t task, int /*rank*/) {
                  if (task < lines * block_bundles) {
                    const int64_t block = task % block_bundles * kLanes;
                    return run(job,
                               {task / block_bundles, block, std::min(kLanes, along_blocks - block), false});
                  }
                  task -= lines * block_bundles;
                  const int64_t line = task % line_bundles * kLanes;
                  run(job, {line, along_blocks + task / line_bundles, std::min(kLanes, lines - line), true});
                });
}

template <class T, u32 kStates>
void carry_range(const iir::Job& job, int64_t begin, int64_t end) {
  Carrier<T, kStates> carrier(job);
  for (int64_t group = begin; group < end; ++group) carrier.carry_group(static_cast<u32>(group));
}

template <class T>
void run_range(const iir::Job& job, int64_t begin, int64_t end) {
  Sequencer<T> sequencer(job);
  for (int64_t line = begin; line < end; ++line) sequencer.run_line(static_cast<u32>(line));
}

void for_ranges(const Device& device, const iir::Job& job, int64_t steps,
                void (*run)(const iir::Job&, int64_t, int64_t)) {
  const int64_t count = int64_t{job.shape.lines} * job.shape.parts;
  const int64_t grain = ceil_div(tuning::iir::kGrainSamples, steps);
  for_each_task(threads_for(device, count, grain), ceil_div(count, grain), [&](int64_t task, int /*rank*/) {
    run(job, task * grain, std::min((task + 1) * grain, count));
  });
}

}  // namespace

void filter_iir_blocks(const Device& device, const iir::Job& job) {
  visit_float(job.dtype, [&]<class T>(T) {
    iir::visit_form(job.form, [&]<u32 kSections, u32 kOrder> {
      run_bundles<T>(device, job, Cascade<T, kSections, kOrder>::run);
    });
  });
}

void carry_iir_states(const Device& device, const iir::Job& job) {
  visit_float(job.dtype, [&]<class T>(T) {
    iir::visit_form(job.form, [&]<u32 kSections, u32 kOrder> {
      for_ranges(device, job, 4 * iir::kRadix * job.form.states(), carry_range<T, kSections * kOrder>);
    });
  });
}

void filter_iir_lines(const Device& device, const iir::Job& job) {
  const int64_t steps = int64_t{job.shape.length} * (job.shape.order + 1);
  for_ranges(device, job, steps, job.dtype == DType::float32 ? run_range<float> : run_range<double>);
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {

HWY_EXPORT(filter_iir_blocks);
HWY_EXPORT(carry_iir_states);
HWY_EXPORT(filter_iir_lines);

iir::Kernels iir::Kernels::cpu() {
  return {[](const Device& device, const Job& job) { HWY_DYNAMIC_DISPATCH(filter_iir_blocks)(device, job); },
          [](const Device& device, const Job& job) { HWY_DYNAMIC_DISPATCH(carry_iir_states)(device, job); },
          [](const Device& device, const Job& job) { HWY_DYNAMIC_DISPATCH(filter_iir_lines)(device, job); }};
}

}  // namespace isokern::detail
#endif
