#include "ops/products/engine/job.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ops/arrays/plans.hpp"
#include "ops/products/tuning.hpp"

namespace isokern::detail {
namespace {

bool continues(const ProductAxis& inner, const ProductAxis& outer) {
  return outer.step.a == inner.step.a * inner.extent && outer.step.b == inner.step.b * inner.extent &&
         outer.step.out == inner.step.out * inner.extent;
}

/// Makes one loop of two, if it can.
bool absorb(ProductAxis& inner, const ProductAxis& outer) {
  if (inner.extent == 1) {
    inner = outer;
    return true;
  }
  if (outer.extent > 1 && !continues(inner, outer)) return false;
  inner.extent *= outer.extent;
  return true;
}

bool meets_padding(const Product& product) {
  return std::ranges::any_of(std::array{0, 1}, [&](int axis) {
    const auto side = [&](const Array& array) { return array.shape().end()[axis - 2]; };
    const Slide& slide = product.slides[axis];
    return slide.padding > 0 ||
           slide.reach(side(product.out), side(product.a)) - slide.padding > side(product.b);
  });
}

}  // namespace

ProductOffsets ProductWalk::offsets_of(int64_t index) const {
  if (index < front().extent) return front().step * index;
  ProductOffsets offsets;
  for (const auto& [extent, step] : *this) {
    const int64_t above = index < extent ? 0 : index / extent;
    const int64_t digit = index - above * extent;
    offsets = {offsets.a + digit * step.a, offsets.b + digit * step.b, offsets.out + digit * step.out};
    index = above;
  }
  return offsets;
}

ProductWalk ProductWalk::merged() const {
  ProductWalk walk{};
  int last = 0;
  for (const ProductAxis& axis : *this) {
    if (!absorb(walk[last], axis)) walk[++last] = axis;
  }
  return walk;
}

ProductWalk ProductWalk::merged_without_b() const {
  ProductWalk walk = *this;
  for (ProductAxis& axis : walk) axis.step.b = 0;
  return walk.merged();
}

ProductJob::ProductJob(Product product) : batches{}, columns{}, terms{} {
  const int own = product.batch_rank();
  const Shape& extents = product.out.shape();
  const Shape& taps = product.a.shape();
  const Shape in_a = product.a.strides();
  const Shape in_b = product.b.strides();
  const Shape in_out = product.out.strides();
  for (int axis = own - 1, loop = 0; axis >= 0; --axis) {
    if (extents[axis] == 1) continue;
    batches[loop++] = {
        extents[axis],
        {taps[axis] > 1 ? in_a[axis] : 0, product.b.shape()[axis] > 1 ? in_b[axis] : 0, in_out[axis]}};
  }
  rows = {taps[own], {.a = in_a[own], .out = in_out[own + 1]}};
  columns[2] = {extents[own], {.b = in_b[own], .out = in_out[own]}};
  terms[2] = {taps[own + 1], {.a = in_a[own + 1], .b = in_b[own + 1]}};
  for (const int side : {0, 1}) {
    const int axis = own + 2 + side;
    const Slide& slide = product.slides[side];
    columns[1 - side] = {extents[axis], {.b = in_b[axis] * slide.stride, .out = in_out[axis]}};
    terms[1 - side] = {taps[axis], {.a = in_a[axis], .b = in_b[axis] * slide.dilation}};
    b_start -= in_b[axis] * slide.padding;
  }
  const bool is_padded = meets_padding(product);
  a = std::move(product.a);
  b = std::move(product.b);
  out = std::move(product.out);
  if (is_padded) {
    slides = product.slides;
    height = b.shape()[own + 2];
    width = b.shape()[own + 3];
    has_patches = true;
    return;
  }
  columns = columns.merged();
  terms = terms.merged();
  has_patches = !terms.is_linear();
  fold_batches();
  if (columns.is_linear() && b_start == 0 &&
      columns.count() < std::min(rows.extent, tuning::products::kFewColumns))
    transpose();
}

// Matrices that share one operand make one large product.
void ProductJob::fold_batches() {
  for (ProductAxis& batch : batches) {
    if (batch.step.b == 0 && absorb(rows, batch)) {
      batch = {};
    } else if (batch.step.a == 0 && columns.back().extent == 1) {
      columns.back() = std::exchange(batch, {});
      columns = columns.merged();
    }
  }
  batches = batches.merged();
}

void ProductJob::transpose() {
  std::swap(a, b);
  std::swap(rows, columns.front());
  std::swap(rows.step.a, rows.step.b);
  for (ProductWalk* walk : {&batches, &columns, &terms}) {
    for (ProductAxis& axis : *walk) std::swap(axis.step.a, axis.step.b);
  }
}

int64_t block_of_chains(int64_t terms) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(terms, kChainLength)));
}

int stack_levels(int64_t piece_terms) { return lowest_bit(piece_terms / kChainLength); }

void multiply_by_pieces(const Device& device, const ProductJob& job, int64_t piece_terms,
                        FunctionRef<void(void*)> multiply) {
  const int64_t pieces = ceil_div(job.terms.count(), piece_terms);
  if (pieces == 1) return multiply(job.out.raw_data());
  const Array totals = Array::empty({pieces, job.out.size()}, job.dtype(), device);
  multiply(totals.raw_data());
  const ReduceOptions options{.axis = 0, .dtype = job.dtype(), .device = device};
  ReducePlan(spec_of(totals), Op::sum, options)
      .run(totals, options, job.out.as_strided({job.out.size()}, {1}));
}

}  // namespace isokern::detail
