#include "mpi/arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/arithmetic.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/arrays/front.hpp"
#include "ops/arrays/operators.hpp"
#include "ops/arrays/reduce/exact_integers.hpp"
#include "ops/arrays/running_access.hpp"
#include "ops/output.hpp"

// A part is cut into the aligned blocks of detail/tree.hpp, at most two of each size. Their totals are all
// that other ranks need of it.
namespace isokern::detail::distributed {
namespace {

BlockCover cover_of(const std::vector<int64_t>& starts, int rank) {
  return {starts[rank], starts[rank + 1], int64_t{1} << 62};
}

struct Part {
  Array elements;  ///< A contiguous vector.
  std::optional<Array> heads;
  Arithmetic arithmetic;
  Device device;

  /// What makes a call on some of the elements work in the same dtype as the whole.
  std::optional<DType> working_dtype() const {
    return arithmetic.op == Op::sum ? std::optional(arithmetic.working) : std::nullopt;
  }
  DType totals_dtype() const { return working_dtype().value_or(elements.dtype()); }
};

template <class Value>
std::vector<Value> plain_totals(const Part& part, const BlockCover& cover) {
  const Array totals = Array::empty({cover.count()}, part.totals_dtype(), memory_of(part.device));
  for (int64_t k = 0; k < totals.size(); ++k) {
    const auto [offset, size] = cover[k];
    reduce(part.elements.slice(offset, offset + size), part.arithmetic.op,
           {.dtype = part.working_dtype(), .device = part.device, .out = totals.slice(k, k + 1).reshape({})});
  }
  const Array host = cast(totals.to(Device()), part.arithmetic.working);
  const auto* first = static_cast<const Value*>(host.raw_data());
  return {first, first + host.size()};
}

/// No reduction knows segments, so each block is scanned.
template <class Value>
std::vector<Value> segmented_totals(const Part& part, const Array& heads, const BlockCover& cover) {
  std::vector<Value> totals;
  for (int64_t k = 0; k < cover.count(); ++k) {
    const auto [offset, size] = cover[k];
    RunningScan running({.op = part.arithmetic.op, .dtype = part.working_dtype(), .device = part.device});
    running.process(part.elements.slice(offset, offset + size),
                    {heads.slice(offset, offset + size),
                     Array::empty({size}, part.totals_dtype(), memory_of(part.device))});
    Value& total =
        totals.emplace_back(RunningAccess::state_of<Carry<Value>>(running).totals[lowest_bit(size)]);
    // A scan never takes its own first element for a head.
    const Array first = heads.slice(offset, offset + 1).to(Device());
    if (cover.first + offset > 0 && *static_cast<const uint8_t*>(first.raw_data()) != 0) total.head = 1;
  }
  return totals;
}

/// The state after the elements of the first `ranks` ranks. Only the first `givers` are asked for their
/// totals.
template <class Operator>
Carry<typename Operator::Value> carry_after(Call& call, const Operator& op, const Part& part, int ranks,
                                            int givers) {
  using Value = typename Operator::Value;
  const std::vector<int64_t> starts = call.starts_of(part.elements.size());
  int64_t most = 0;
  for (int rank = 0; rank < givers; ++rank) most = std::max(most, cover_of(starts, rank).count());
  std::vector<Value> own;
  if (call.rank() < givers) {
    if constexpr (kIsSegmented<Operator>) {
      own = segmented_totals<Value>(part, part.heads.value_or(Array()), cover_of(starts, call.rank()));
    } else {
      own = plain_totals<Value>(part, cover_of(starts, call.rank()));
    }
  }
  own.resize(most);
  const std::vector<Value> all = call.gather_all(own);
  Carry<Value> carry{};
  with_standard_floats([&] {
    for (int rank = 0; rank < ranks; ++rank) {
      const BlockCover cover = cover_of(starts, rank);
      for (int64_t k = 0, count = cover.count(); k < count; ++k)
        carry.push(op, all[rank * most + k], cover[k].size);
    }
  });
  return carry;
}

Array exact_integer_sum(Call& call, const Part& part) {
  const std::vector<ExactInteger> all = call.gather_all(exact_totals(part.device, part.elements, {0}));
  const ExactInteger total[] = {std::accumulate(all.begin(), all.end(), ExactInteger{0})};
  return fitted(total, {}, part.arithmetic.result);
}

Array exact_sum(Call& call, const Part& part) {
  if (!is_float(part.arithmetic.working)) return exact_integer_sum(call, part);
  if (is_half(part.arithmetic.result)) refuse_dtype(part.arithmetic.result);
  const std::vector<int64_t> own =
      PartialSum(cast(part.elements, part.arithmetic.working), part.device).state().to_vector<int64_t>();
  const Array all = Array::from(call.gather_all(own));
  const auto of_rank = [&](int64_t rank) {
    return PartialSum::from_state(all.slice(rank * std::ssize(own), (rank + 1) * std::ssize(own)));
  };
  PartialSum total = of_rank(0);
  for (int rank = 1; rank < call.size(); ++rank) total = total + of_rank(rank);
  return total.result();
}

std::optional<Array> heads_of(const Array& part, const std::optional<Array>& segments) {
  if (!segments) return {};
  if (segments->shape() != part.shape() || (segments->size() > 0 && !is_integral(segments->dtype()))) {
    throw InvalidArgument(fmt::format(
        "scan: segments must be bool or integers of shape {}, not {} of shape {}", format_shape(part.shape()),
        dtype_name(segments->dtype()), format_shape(segments->shape())));
  }
  return nonzero_flags(*segments);
}

Part flat_part(const Array& elements, const Arithmetic& arithmetic, const Device& device) {
  return {elements.contiguous().reshape({elements.size()}), {}, arithmetic, device};
}

Array ordered_sum(Call& call, const Part& part) {
  const Array total = Array::zeros({}, part.arithmetic.working);
  visit_operator(total.dtype(), Op::sum, [&]<class Operator>(const Operator& op) {
    const auto carry = carry_after(call, op, part, call.size(), call.size());
    if (carry.count > 0)
      with_standard_floats(
          [&] { *static_cast<typename Operator::Value*>(total.raw_data()) = carry.total(op); });
  });
  return part.arithmetic.finished(total);
}

}  // namespace

Array ordered_sum(Call& call, const Array& part, const Device& device) {
  return ordered_sum(call, flat_part(part, Arithmetic::of("sum", Op::sum, part.dtype(), {}), device));
}

Array sum(const Ranks& ranks, const Array& part, const ReduceOptions& options) {
  return Call::run(ranks, "sum", [&](Call& call) {
    const Arithmetic arithmetic = Arithmetic::of("sum", Op::sum, part.dtype(), options.dtype, options.out);
    if (options.axis.numbers() || options.keepdims)
      throw InvalidArgument("sum: over ranks it takes all elements, and no axis or keepdims");
    const Device device = choose_device(options.device, part.device(), arithmetic.demand());
    Output output("sum", options.out, {}, arithmetic.result, part.device());
    call.expect_alike({{"the dtype", static_cast<uint64_t>(part.dtype())},
                       {"the result's dtype", static_cast<uint64_t>(arithmetic.result)},
                       {"exact", options.exact}});
    const Part own = flat_part(part, arithmetic, device);
    copy(output.target(), options.exact ? exact_sum(call, own) : ordered_sum(call, own));
    return std::move(output).finish();
  });
}

Array scan(const Ranks& ranks, const Array& part, const ScanOptions& options) {
  return Call::run(ranks, "scan", [&](Call& call) {
    const Arithmetic arithmetic =
        Arithmetic::of("scan", options.op, part.dtype(), options.dtype, options.out);
    if (part.rank() != 1)
      throw InvalidArgument(
          fmt::format("scan: a part must be a vector, not of shape {}", format_shape(part.shape())));
    resolve_axis("scan", options.axis, 1);
    const Device device = choose_device(options.device, part.device(), arithmetic.demand());
    RunningScan running({options.op, options.exclusive, options.initial, options.dtype, device});
    Output output("scan", options.out, part.shape(), arithmetic.result, part.device());
    const Part own{part.contiguous(), heads_of(part, options.segments), arithmetic, device};
    call.expect_alike(
        {{"the dtype", static_cast<uint64_t>(part.dtype())},
         {"the result's dtype", static_cast<uint64_t>(arithmetic.result)},
         {"op", static_cast<uint64_t>(options.op)},
         {"exclusive", options.exclusive},
         {"having segments", own.heads.has_value()},
         {"having an initial value", options.initial.has_value()},
         {"the initial value", options.initial ? arithmetic.initial_bits(*options.initial) : 0}});
    visit_scan_operator(arithmetic.working, options.op, own.heads.has_value(), [&](const auto& op) {
      RunningAccess::resume(running, carry_after(call, op, own, call.rank(), call.size() - 1));
    });
    running.process(own.elements, {own.heads, output.target()});
    return std::move(output).finish();
  });
}

}  // namespace isokern::detail::distributed
