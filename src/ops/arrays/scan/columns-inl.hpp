// Scans tiles whose vectors lie across lines. Included once for each SIMD target.
#if defined(ISOKERN_SCAN_COLUMNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_SCAN_COLUMNS_INL
#undef ISOKERN_SCAN_COLUMNS_INL
#else
#define ISOKERN_SCAN_COLUMNS_INL
#endif

#include <algorithm>

#include "ops/arrays/scan/groups-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {

template <class Operator, bool Segmented>
class ColumnScan {
 public:
  static void run(const TileScan& scan) {
    if constexpr (kMostRows > 4) {
      if (scan.input.length <= 2) return scan_groups<2>(scan);
    }
    scan_groups<kMostRows>(scan);
  }

 private:
  using G = Groups<Operator, Segmented>;
  using T = typename G::T;
  using V = typename G::V;
  using D = typename G::D;
  using Pack = typename G::Pack;
  // A nested scan spreads its visit to each earlier block over several rows.
  static constexpr int kMostRows = Segmented ? (G::kNested ? 4 : 1) : (G::kNested ? 8 : 2);

  template <int Rows>
  static void scan_groups(const TileScan scan) {
    const G groups(scan);
    for (int64_t strip = 0; strip < scan.input.strips; ++strip) {
      for (int64_t first = 0; first < scan.input.length; first += Rows) {
        const int64_t rows = std::min<int64_t>(scan.input.length - first, Rows);
        for (int64_t lane = 0; lane < scan.input.lanes; lane += kLanes<T>)
          scan_group<Rows>(scan, groups, strip, lane, first, rows);
      }
    }
  }

  template <int Rows>
  static HWY_INLINE void scan_group(const TileScan& scan, const G& groups, int64_t strip, int64_t lane,
                                    int64_t first, int64_t rows) {
    const int64_t lanes = std::min(scan.input.lanes - lane, kLanes<T>);
    const auto top_of = [&](const Tile& tile) { return tile.line<T>(strip, 0) + first * tile.step + lane; };
    const T* input = top_of(scan.input);
    const T* heads = top_of(Segmented ? scan.heads : scan.input);
    const int64_t head_step = Segmented ? scan.heads.step : 0;
    T* output = top_of(scan.output);
    Pack packs[Rows];
#pragma GCC unroll 8
    for (int k = 0; k < Rows; ++k) {
      packs[k] = {G::Op::identity(), hn::Zero(D())};
      if (k >= rows) continue;
      packs[k] = {groups.key(load_first(input + k * scan.input.step, lanes)),
                  G::load_heads(heads + k * head_step, lanes)};
    }
    G::template nest<Rows>(packs, [](const Pack& pack) HWY_ATTR { return pack; });
    const Pack total = packs[Rows - 1];
    T* carry = scan.carry.of<T>(strip, lane);
    const int64_t count = scan.carry.count + first;
    groups.put_earlier_in_front(packs, carry, scan.carry.pitch, count);
    if (scan.continues || first + rows < scan.input.length)
      G::push(total, rows * scan.weight, carry, scan.carry.pitch, count);
    V results[Rows];
#pragma GCC unroll 8
    for (int k = 0; k < Rows; ++k) results[k] = groups.key(packs[k].key);
    if (scan.exclusive) {
      T* last_prefix = carry + PanelCarry::kLastPrefix * scan.carry.pitch;
      V before = count != 0 ? hn::Load(D(), last_prefix) : groups.key(broadcast_bits<T>(scan.first_output));
#pragma GCC unroll 8
      for (int k = 0; k < Rows; ++k) {
        results[k] =
            groups.exclusive_output(before, heads + std::min<int64_t>(k, rows - 1) * head_step, lanes);
        before = packs[k].key;
      }
      hn::Store(before, D(), last_prefix);
    }
#pragma GCC unroll 8
    for (int k = 0; k < Rows; ++k) {
      if (k >= rows) break;
      store_first(results[k], output + k * scan.output.step, lanes);
    }
  }
};

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
