#include "ops/dsp/fft/ptx/kernel.hpp"

#include <algorithm>
#include <cstddef>
#include <span>

#include "isokern/detail/threads.hpp"
#include "ops/dsp/fft/ptx/arithmetic.hpp"
#include "ops/dsp/fft/ptx/edges.hpp"
#include "ops/dsp/fft/ptx/tile.hpp"
#include "ops/dsp/fft/ptx/trends.hpp"

namespace isokern::detail::fft_ptx {
namespace {

constexpr Buffer kTile{Space::shared};
constexpr Buffer kTwiddles{Space::table, offsetof(StageLaunch, twiddles)};
/// For a second transform. If it read them as a table too, the assembler would keep the first one's, and
/// spill.
constexpr Buffer kTwiddlesAgain{Space::global, offsetof(StageLaunch, twiddles)};

using Points = std::vector<Complex>;

/// The passes over one block, whose bins come in natural order. A pass's twiddles are in rows of one output.
Points transformed(const Points& points, std::span<const int> radices, std::span<const Complex> twiddles) {
  if (radices.empty()) return points;
  const size_t radix = radices.front();
  const size_t left = points.size() / radix;
  std::vector<Points> blocks(radix);
  for (size_t column = 0; column < left; ++column) {
    Butterfly butterfly;
    for (size_t j = 0; j < radix; ++j) butterfly.v[j] = points[j * left + column];
    butterfly.dft(radix);
    for (size_t k = 0; k < radix; ++k) {
      const bool is_turned = k > 0 && !twiddles.empty();
      blocks[k].push_back(is_turned ? times(butterfly.v[k], twiddles[(k - 1) * left + column])
                                    : butterfly.v[k]);
    }
  }
  Points bins(points.size());
  for (size_t k = 0; k < radix; ++k) {
    const Points block = transformed(blocks[k], radices.subspan(1),
                                     twiddles.subspan(twiddles.empty() ? 0 : (radix - 1) * left));
    for (size_t j = 0; j < left; ++j) bins[k + j * radix] = block[j];
  }
  return bins;
}

/// Where a step gets its points.
enum class From : uint8_t { memory, loads, earlier_step, first_transform };
/// Who takes its bins.
enum class To : uint8_t { later_step, stores, memory };

/// One of a thread's items. In the last round some threads have none.
struct Item {
  Spot spot;
  Edges::Line line;
  Guard is_due;
  Points points{};
  Points twiddles{};
};

class Writer {
 public:
  explicit Writer(const Variant& variant)
      : variant_(variant),
        tile_(variant),
        tracer_(part_dtype(variant.dtype), tile_.threads()),
        edges_(tracer_, variant),
        trends_(tracer_, variant, tile_.threads()) {}

  Source write() {
    if (const auto& walk = tile_.loads()) load_tile(*walk);
    run_steps(tile_.loads() ? From::loads : From::memory, !tile_.turns_in_tile());
    if (tile_.turns_in_tile()) {
      twiddles_ = kTwiddlesAgain;
      run_steps(From::first_transform, true);
    }
    if (const auto& walk = tile_.stores()) store_tile(*walk);
    return {tracer_.finish(offsetof(StageLaunch, passes), tile_.resident_groups()), tile_.threads(),
            static_cast<int>(std::max(tile_.bytes(), trends_.bytes()))};
  }

 private:
  /// A thread's items, in batches of up to `most` that it reads before it writes any.
  template <class Work>
  void for_each_batch(const Walk& walk, int64_t most, const Work& work) {
    const int64_t items = tile_.items(walk);
    for (int64_t first = 0; first < items;) {
      const bool is_first = first == 0;
      std::vector<Item> batch;
      for (; first < items && std::ssize(batch) < most; first += tile_.threads()) {
        const Index item = tracer_.thread() + first;
        const Spot spot = tile_.spot_of(walk, item);
        batch.push_back({spot, edges_.line(spot.line), item < items});
      }
      work(batch, is_first);
    }
  }

  bool detrends() const { return variant_.detrend != dsp::Detrend::none; }

  /// Gives each item `count` points of the input, which are `apart` from each other.
  void read_points(std::vector<Item>& batch, int64_t count, int64_t apart) {
    const auto weigh = [&](Item& item, int64_t j) {
      item.points[j] = edges_.weighted(item.line, item.spot.index + j * apart, item.points[j], item.is_due);
    };
    std::vector<HeldPoints> held;
    for (Item& item : batch) {
      for (int64_t j = 0; j < count; ++j) {
        item.points.push_back(edges_.read(item.line, item.spot.index + j * apart, item.is_due));
        if (!detrends()) weigh(item, j);
      }
      held.push_back({item.spot, item.is_due, item.points});
    }
    if (!detrends()) return;
    trends_.take_out(held, apart);
    for (Item& item : batch) {
      for (int64_t j = 0; j < count; ++j) weigh(item, j);
    }
  }

  void load_tile(const Walk& walk) {
    const int64_t most = detrends() ? INT32_MAX : tile_.held_points();
    for_each_batch(walk, most, [&](std::vector<Item>& batch, bool /*is_first*/) {
      read_points(batch, 1, 0);
      for (const Item& item : batch)
        tracer_.store(kTile, tile_.input_place(item.spot), item.points[0], item.is_due);
    });
  }

  void run_steps(From from, bool is_last_transform) {
    const To last = tile_.stores() ? To::stores : To::memory;
    for (const Step& step : tile_.steps()) {
      run_step(step, from, is_last_transform && &step == &tile_.steps().back() ? last : To::later_step);
      from = From::earlier_step;
    }
  }

  void run_step(const Step& step, From from, To to) {
    // A first transform's bins are not where the second needs its points, so all are read before any is
    // moved.
    const bool moves = from == From::first_transform;
    const bool holds_all = moves || (from == From::memory && detrends());
    const int64_t most = holds_all ? INT32_MAX : tile_.held_points() / step.points;
    for_each_batch(step.walk, most, [&](std::vector<Item>& batch, bool is_first) {
      // With registers to spare, the wait for twiddles can overlap that for the other threads.
      for (Item& item : batch) {
        if (variant_.is_small) item.twiddles = twiddles_of(step, item, twiddles_, item.is_due);
      }
      if (is_first && from != From::memory) tracer_.sync_group();
      if (from == From::memory) {
        read_points(batch, step.points, step.left);
      } else {
        for (Item& item : batch) {
          for (int64_t j = 0; j < step.points; ++j) item.points.push_back(tile_point(step, from, item, j));
        }
      }
      if (moves) tracer_.sync_group();
      for (const Item& item : batch) tracer_.when(item.is_due, [&] { finish(step, item, to); });
    });
  }

  Complex tile_point(const Step& step, From from, const Item& item, int64_t j) {
    if (from == From::earlier_step) return tracer_.load(kTile, tile_.place(step, item.spot, j), item.is_due);
    const Index index = item.spot.index + j * step.left;
    if (from == From::loads)
      return tracer_.load(kTile, tile_.place(step, item.spot, j), item.is_due & (index < variant_.input.end));
    const Complex bin = tracer_.load(kTile, tile_.bin_place({item.spot.line, index}), item.is_due);
    return edges_.turned(item.line, index, bin, item.is_due);
  }

  /// A transform's last pass has none. The table is that of routes.cpp.
  Points twiddles_of(const Step& step, const Item& item, const Buffer& table, const Guard& is_due) {
    const int64_t apart = step.left * variant_.rest;
    const int64_t whole = int64_t{variant_.stride} * variant_.length * variant_.rest;
    const Index first = tile_.in_block(step, item.spot) * variant_.rest + item.line.offset;
    Points twiddles;
    for (int64_t k = 0; k < step.points - (apart == 1 ? step.radices.back() : 1); ++k)
      twiddles.push_back(tracer_.load(table, first + (whole - (step.points - k) * apart), is_due));
    return twiddles;
  }

  void finish(const Step& step, const Item& item, To to) {
    Points bins = transformed(item.points, step.radices,
                              variant_.is_small ? item.twiddles : twiddles_of(step, item, twiddles_, {}));
    if (variant_.is_fused && !tile_.turns_in_tile()) {
      for (int64_t k = 0; k < step.points; ++k) bins[k] = edges_.turned(item.line, k, bins[k], {});
      bins = transformed(bins, step.radices, twiddles_of(step, item, kTwiddlesAgain, {}));
    }
    for (int64_t k = 0; k < step.points; ++k) {
      const Index index = item.spot.index + k * step.walk.count;
      // The assembler drops the arithmetic of bins that nobody wants.
      const Guard is_wanted = to == To::stores ? index * variant_.stride < variant_.output.end : Guard{};
      if (to == To::memory) {
        edges_.write(item.line, edges_.made_bin(item.line, edges_.bin_of(item.line, index), bins[k]));
      } else {
        tracer_.store(kTile, tile_.place(step, item.spot, k), bins[k], is_wanted);
      }
    }
  }

  void store_tile(const Walk& walk) {
    if (tile_.loads()) tracer_.forget_thread();
    tracer_.sync_group();
    for_each_batch(walk, 1, [&](const std::vector<Item>& batch, bool /*is_first*/) {
      const Item& item = batch[0];
      tracer_.when(item.is_due, [&] {
        if (variant_.branch > 0)
          return store_sums(item.spot.line / variant_.branch, minimum(item.spot.index, walk.count - 1));
        for (const Edges::Bin& bin : bins_at(item.line, item.spot)) edges_.write(item.line, bin);
      });
    });
  }

  /// One, and for a real signal its mirror.
  std::vector<Edges::Bin> bins_at(const Edges::Line& line, const Spot& spot) {
    const Index bin = edges_.bin_of(line, spot.index);
    const Index place = tile_.bin_place(spot);
    const Complex value = tracer_.load(kTile, place, {});
    if (!variant_.output.has_mirrors()) return {edges_.made_bin(line, bin, value)};
    const int64_t points = variant_.output.real_length / 2;
    const Spot mirror{variant_.sides() == 2 ? spot.line / 2 * 2 + (1 - spot.line % 2) : spot.line,
                      (points - minimum(bin, points)) / variant_.stride};
    const auto [low, high] = edges_.made_bins(
        line, bin, value, tracer_.load(kTile, select(tile_.bin_place(mirror), place, bin < 1), {}));
    return {low, high};
  }

  /// The bound of `index` must show that its bins are wanted.
  void store_sums(const Index& branch, const Index& index) {
    std::vector<Edges::Bin> bins;
    // For each of the bins, and each part of its products.
    std::vector<Real> terms[2][2];
    for (int64_t member = 0; member < variant_.branch; ++member) {
      const Edges::Line line = edges_.line(branch, member);
      bins = bins_at(line, {branch * variant_.branch + member, index});
      for (size_t k = 0; k < bins.size(); ++k) {
        const std::vector<Real> products = edges_.products(line, bins[k]);
        for (size_t part = 0; part < products.size(); ++part) terms[k][part].push_back(products[part]);
      }
    }
    for (size_t k = 0; k < bins.size(); ++k) {
      for (int64_t part = 0; part < (variant_.has_partner ? 2 : 1); ++part)
        edges_.write_sum(branch, part, bins[k].number, total_of(terms[k][part]));
    }
  }

  const Variant& variant_;
  Tile tile_;
  Tracer tracer_;
  Edges edges_;
  Trends trends_;
  Buffer twiddles_ = kTwiddles;
};

}  // namespace

Source write_kernel(const Variant& variant) {
  Source source;
  with_standard_floats([&] { source = Writer(variant).write(); });
  return source;
}

}  // namespace isokern::detail::fft_ptx
