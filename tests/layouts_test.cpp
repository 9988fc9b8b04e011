#include <algorithm>
#include <random>

#include "core/backend.hpp"
#include "core/operand_plan.hpp"
#include "core/text.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

// Scans and reductions of seeded views, against the model's results for packed copies.
namespace isokern::testing {
namespace {

class Draw {
 public:
  explicit Draw(uint64_t seed) : random_(seed) {}

  int below(int64_t count) { return static_cast<int>(random_() % count); }

  /// Of one to four axes, short or long, permuted, and perhaps stepped, cut, reversed or broadcast.
  Array view(DType dtype, const Device& device) {
    constexpr int64_t kShort[] = {1, 2, 3, 5, 8, 17, 33, 64};
    Shape shape;
    int64_t room = 200'000;
    for (int axis = below(4); axis > 0; --axis) {
      shape.push_back(kShort[below(std::size(kShort))]);
      room /= shape.back();
    }
    shape.insert(shape.begin() + below(std::ssize(shape) + 1), (room >> below(8)) + 1 + below(3));
    const DType drawn = detail::is_half(dtype) ? DType::float32 : dtype;
    Array view = detail::cast(random_array(shape, drawn, random_()), dtype).to(device);
    for (int axis = 0; axis < view.rank(); ++axis) {
      const int64_t extent = shape[axis];
      const int change = below(16);
      if (change == 0) view = view.flip(axis);
      if (change == 1) view = view.slice(0, extent, axis, 2);
      if (change == 2 && extent > 1) view = view.slice(1, extent, axis);
      if (change == 3) view = view.slice(0, 1, axis).broadcast_to(view.shape());
    }
    for (int turn = below(3); turn > 0; --turn) view = view.moveaxis(below(view.rank()), 0);
    return view;
  }

 private:
  std::mt19937_64 random_;
};

struct Case {
  DType input;
  DType working;
  DType result;
  Op op;
};

class Layouts : public DeviceTest {
 protected:
  /// A software GPU takes long over each new kernel, so it gets the first few.
  std::vector<Case> cases() const {
    using enum DType;
    std::vector<Case> all = {{float32, float32, float32, Op::sum}, {int16, int64, int64, Op::sum},
                             {float16, float32, float16, Op::max}, {uint8, uint32, uint8, Op::sum},
                             {float64, float64, float64, Op::sum}, {bfloat16, float32, bfloat16, Op::sum},
                             {int8, int32, int8, Op::min},         {float32, float32, float32, Op::min},
                             {uint64, uint64, uint64, Op::max},    {int32, float64, float64, Op::sum},
                             {float64, float32, float32, Op::sum}, {uint32, uint64, uint64, Op::sum},
                             {int64, float32, float32, Op::sum},   {int32, int32, int32, Op::sum}};
    if (device.is_gpu() && detail::describe(device).software) all.resize(4);
    std::erase_if(all, [&](const Case& each) {
      return computable(each.input) != each.input || computable(each.working) != each.working;
    });
    return all;
  }

  static std::string name_of(const Case& each, const Array& view) {
    return std::string(op_name(each.op)) + " of " + std::string(dtype_name(each.input)) + " " +
           detail::format_shape(view.shape()) + " with strides " + detail::format_shape(view.strides());
  }

  static constexpr int kDraws = 16;
};
ISOKERN_ON_EVERY_DEVICE(Layouts);

TEST_P(Layouts, NeverShowInAReduction) {
  Draw draw(1);
  for (const Case& each : cases()) {
    for (int turn = 0; turn < kDraws; ++turn) {
      const Array view = draw.view(each.input, device);
      Shape axes = detail::all_axes(view.rank());
      for (int kept = draw.below(view.rank()); kept > 0; --kept)
        axes.erase(axes.begin() + draw.below(std::ssize(axes)));
      Shape order = detail::all_axes(view.rank(), axes);
      Shape lines;
      int64_t length = view.size();
      for (const int64_t axis : order) {
        lines.push_back(view.shape()[axis]);
        length /= lines.back();
      }
      lines.push_back(length);
      order.insert(order.end(), axes);
      const Array packed = detail::cast(view.to(Device()).transpose(order), each.working).reshape(lines);

      SCOPED_TRACE(name_of(each, view) + " along " + detail::format_shape(axes));
      ReduceOptions options{.axis = Axes(axes), .device = device};
      if (each.op == Op::sum) options.dtype = each.result;
      EXPECT_EQ(digest(reduce(view, each.op, options)),
                digest(detail::cast(model_reduce(packed, each.op, packed.rank() - 1), each.result)));
      if (each.op == Op::sum) continue;
      const Op index = each.op == Op::min ? Op::argmin : Op::argmax;
      EXPECT_TRUE(same_bits(reduce(view, index, options), model_reduce(packed, index, packed.rank() - 1)));
    }
  }
}

TEST_P(Layouts, NeverShowInAScan) {
  Draw draw(2);
  for (const Case& each : cases()) {
    for (int turn = 0; turn < kDraws; ++turn) {
      const Array view = draw.view(each.input, device);
      ScanOptions options{.op = each.op, .exclusive = draw.below(3) == 0, .axis = draw.below(view.rank())};
      if (draw.below(4) == 0) options.initial = 3;
      if (const int heads = draw.below(8); heads < 2)
        options.segments =
            random_flags(heads == 0 ? view.shape() : Shape{view.shape()[options.axis]}, 50, turn);
      const Array expected = detail::cast(model_scan(detail::cast(view.to(Device()), each.working), options),
                                          each.result, each.op != Op::sum);

      SCOPED_TRACE(name_of(each, view) + " along " + std::to_string(options.axis));
      if (options.segments) options.segments = options.segments->to(device);
      if (each.op == Op::sum) options.dtype = each.result;
      options.device = device;
      EXPECT_EQ(digest(scan(view, options)), digest(expected));
    }
  }
}

}  // namespace
}  // namespace isokern::testing
