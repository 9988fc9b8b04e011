#include "ops/statistics/running_product.hpp"

#include <cstring>
#include <vector>

#include "core/layout.hpp"
#include "core/operand_plan.hpp"
#include "core/placement.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/math.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/statistics/product_chains.hpp"

namespace isokern::detail {
namespace {

// It decides bits.
constexpr int64_t kProductChain = 8;

/// Numbers along the last axis: an array for each part, and then one for their tags if they have any.
struct Factors {
  std::vector<Array> fields;
  Tag tag = Tag::none;

  int parts() const { return static_cast<int>(fields.size()) - (tag == Tag::none ? 0 : 1); }
  int64_t length() const { return fields[0].shape().back(); }

  Factors slice(int64_t begin, int64_t end, int64_t step = 1) const {
    Factors some{{}, tag};
    for (const Array& field : fields) some.fields.push_back(field.slice(begin, end, -1, step));
    return some;
  }
};

Factors factors_of(const Array& array) {
  if (!is_complex(array.dtype())) return {{array}};
  const Array parts = parts_of(array);
  Shape strides = parts.strides();
  strides.pop_back();
  return {{parts.as_strided(array.shape(), strides), parts.as_strided(array.shape(), strides, 1)}};
}

/// Factors form chains, and the chains' totals are the factors of the level above.
class ProductLevels {
 public:
  /// `memory_axis` is where the last axis of the factors lies among those of their array.
  ProductLevels(const Arithmetic& arithmetic, const Device& device, const Array& lines, int memory_axis,
                const std::optional<Scalar>& initial)
      : working_(arithmetic.working),
        device_(device),
        shape_(lines.shape()),
        memory_axis_(memory_axis),
        parts_(is_complex(lines.dtype()) ? 2 : 1) {
    const Array first = Array::empty({}, working_);
    const uint64_t bits = arithmetic.initial_bits(initial.value_or(1));
    std::memcpy(first.raw_data(), &bits, first.size_bytes());
    initial_ = {{first.to(device)}, Tag::scale};
    if (parts_ == 2) initial_.fields.push_back(Array::zeros({}, working_, device));
    initial_.fields.push_back(Array::zeros({}, DType::int64, device));
  }

  /// The initial value times all the factors, with its scale.
  Factors product_of(const Factors& factors) const {
    const int64_t length = factors.length();
    if (length == 0) return initial_;
    const int64_t whole = (length - 1) / kProductChain * kProductChain;
    const Factors product = scaled(1);
    run(Yield::last, product_of(totals_of(factors.slice(0, whole))), factors.slice(whole, length),
        length - whole, product);
    return product;
  }

  /// Writes the product after each factor. The results are plain numbers unless they have scales.
  void scan(const Factors& factors, const Factors& results) const {
    const int64_t length = factors.length();
    if (length == 0) return;
    const Yield yield = results.tag == Tag::scale ? Yield::prefixes : Yield::elements;
    const int64_t chains = ceil_div(length, kProductChain);
    if (chains == 1) return run(yield, initial_, factors, length, results);
    const Factors earlier = scaled(chains);
    fill_with_initial(earlier.slice(0, 1));
    scan(totals_of(factors.slice(0, (chains - 1) * kProductChain)), earlier.slice(1, chains));
    const int64_t whole = length / kProductChain * kProductChain;
    run(yield, earlier.slice(0, whole / kProductChain), factors.slice(0, whole), kProductChain,
        results.slice(0, whole));
    if (whole < length)
      run(yield, earlier.slice(chains - 1, chains), factors.slice(whole, length), length - whole,
          results.slice(whole, length));
  }

  /// Converts to the results' dtype, and leaves the scale out unless they have one.
  void fill_with_initial(const Factors& results) const {
    for (size_t k = 0; k < results.fields.size(); ++k)
      map_elements(results.fields[k], initial_.fields[k].broadcast_to(results.fields[k].shape()));
  }

 private:
  Factors scaled(int64_t length) const {
    Shape shape = shape_;
    shape.pop_back();
    shape.insert(shape.begin() + memory_axis_, length);
    Factors made{{}, Tag::scale};
    for (int k = 0; k <= parts_; ++k)
      made.fields.push_back(
          Array::empty(shape, k < parts_ ? working_ : DType::int64, device_).moveaxis(memory_axis_, -1));
    return made;
  }

  /// Of whole chains.
  Factors totals_of(const Factors& factors) const {
    Factors totals = scaled(factors.length() / kProductChain);
    if (factors.length() > 0) run(Yield::total, initial_, factors, kProductChain, totals);
    return totals;
  }

  /// Over chains of `links` factors.
  void run(Yield yield, const Factors& earlier, const Factors& factors, int64_t links,
           const Factors& results) const {
    std::vector<Array> inputs = earlier.fields;
    std::vector<Array> outputs = yield <= Yield::last ? results.fields : std::vector<Array>();
    const auto append = [&](std::vector<Array>& arrays, const Factors& all, int64_t link) {
      for (Array& field : all.slice(link, all.length(), links).fields) arrays.push_back(std::move(field));
    };
    for (int64_t link = 0; link < links; ++link) {
      append(inputs, factors, link);
      if (yield > Yield::last) append(outputs, results, link);
    }
    run_inner(chain_kernel(parts_, factors.tag, yield), std::vector<Argument>(inputs.begin(), inputs.end()),
              outputs);
  }

  DType working_;
  Device device_;
  Shape shape_;
  int memory_axis_;
  int parts_;
  Factors initial_;
};

/// The output itself if it is on the device and apart from the input.
Array target_for(const Array& output, const Array& input, const Device& device) {
  const bool serves = output.device() == memory_of(device) && !may_overlap(output, input);
  return serves ? output : Array::empty(output.shape(), output.dtype(), device);
}

/// With the axis last. A line's first element starts no segment, so that the initial value stays.
Array heads_along(const Array& segments, const Array& lines, int axis, const Device& device) {
  const Array heads = Array::empty(segments.shape(), DType::boolean, device);
  map_elements(heads, segments.to(device));
  const Array moved = segments.rank() == 1 ? heads : heads.moveaxis(axis, -1);
  const Array firsts = moved.slice(0, 1, -1);
  map_elements(firsts, Array::zeros({}, DType::boolean, device).broadcast_to(firsts.shape()));
  return moved.broadcast_to(lines.shape());
}

}  // namespace

void reduce_product(const Arithmetic& arithmetic, const Device& device, const Array& input, const Shape& axes,
                    const Array& output) {
  if (output.size() == 0) return;
  Array lines = input.to(device);
  if (axes.size() == 1) {
    lines = lines.moveaxis(static_cast<int>(axes[0]), -1);
  } else {
    Shape order = all_axes(input.rank(), axes);
    order.insert(order.end(), axes);
    lines = lines.transpose(order).contiguous().reshape({output.size(), input.size() / output.size()});
  }
  const ProductLevels levels(arithmetic, device, lines, axes.size() == 1 ? static_cast<int>(axes[0]) : 1, {});
  Shape shape = lines.shape();
  shape.back() = 1;
  const Array target = target_for(output, lines, device);
  const Factors results = factors_of(target.reshape(shape));
  if (input.size() == 0) {
    levels.fill_with_initial(results);
  } else {
    const Factors product = levels.product_of(factors_of(lines));
    run_inner(unscaling_kernel(), std::vector<Argument>(product.fields.begin(), product.fields.end()),
              results.fields);
  }
  copy(output, target);
}

void scan_product(const Arithmetic& arithmetic, const Device& device, const Array& input, int axis,
                  const ScanOptions& options, const Array& output) {
  if (output.size() == 0) return;
  const Array lines = input.to(device).moveaxis(axis, -1);
  const ProductLevels levels(arithmetic, device, lines, axis, options.initial);
  Factors factors = factors_of(lines);
  if (options.segments) {
    factors.fields.push_back(heads_along(*options.segments, lines, axis, device));
    factors.tag = Tag::head;
  }
  const Array target = target_for(output, lines, device);
  const bool resets = options.exclusive && options.segments;
  const Array running = resets ? Array::empty(output.shape(), output.dtype(), device) : target;
  const Factors results = factors_of(running.moveaxis(axis, -1));
  const int64_t length = factors.length();
  const int64_t shift = options.exclusive ? 1 : 0;
  levels.fill_with_initial(results.slice(0, shift));
  levels.scan(factors.slice(0, length - shift), results.slice(shift, length));
  for (int k = 0; resets && k < results.parts(); ++k) {
    run_inner([](std::span<const Traced> x) { return TracedList{where(x[0], x[1], x[2])}; },
              {factors.fields.back(), 1 - k, results.fields[k]},
              {factors_of(target.moveaxis(axis, -1)).fields[k]});
  }
  copy(output, target);
}

}  // namespace isokern::detail
