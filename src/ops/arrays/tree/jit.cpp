#include <algorithm>
#include <bit>
#include <vector>

#include "backends/jit/batch.hpp"
#include "backends/jit/memory.hpp"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/arrays/scan/kernels.hpp"
#include "ops/arrays/widening.hpp"

namespace isokern::detail {
namespace {

constexpr std::string_view kUp = "ops/arrays/tree/up.cl";
constexpr std::string_view kDown = "ops/arrays/tree/down.cl";
constexpr std::string_view kNested = "ops/arrays/tree/nested.cl";

// Neighbouring lines that are read together, to fill a memory transaction.
constexpr int kColumnBits = 5;

constexpr int64_t kQuadBytes = 16;

// Below this, a kernel for the shape is not worth compiling.
constexpr int64_t kFewestForLongLines = 1 << 20;

int bits_for(int64_t count) { return std::bit_width<uint64_t>(count - 1); }

int64_t value_bytes(const ArrayOperands& operands) {
  if (locates(operands.op)) return sizeof(Locate<double>::Value);
  return itemsize(operands.dtype) * (operands.heads != nullptr ? 2 : 1);
}

/// Scans and reductions on OpenCL and WebGPU, where a group may never wait for another. Launches reduce
/// each tile to its total, level upon level until one tile is left, and a chained scan then comes back down.
/// A nested scan keeps the tree over the tiles on the way up, and then needs only the bottom.
class Tree {
 public:
  Tree(const Device& device, const ArrayOperands& operands);

  void scan() &&;
  void reduce() &&;

 private:
  /// An array in the tree, and how it is cut into tiles.
  struct Level {
    const void* elements = nullptr;
    const void* tags = nullptr;
    int64_t length = 0;
    int level_bits = 0;  ///< An element stands for 2^level_bits at the bottom.
    int along_bits = 0;
    int column_bits = 0;
    int64_t lead = 0;
    int64_t tiles = 0;
    bool is_top = false;
  };

  Level tiled(Level level, bool needs_end) const;
  /// Reduces up to the top level, and advances the state if there is one.
  std::vector<Level> climb(bool needs_end);
  /// With a group for each tile, unless `groups` is given.
  void launch(std::string_view file, const char* function, const Level& level, const jit::Arguments& own,
              int64_t groups = 0);
  void advance_state(const Level& level);
  /// Where the nodes of `level` go among those of the tiles at the `bottom`.
  jit::Arguments node_places(const Level& bottom, const Level& level) const;
  /// With what both orders take.
  void launch_scan(std::string_view file, const Level& level, const jit::Arguments& own);

  const ArrayOperands& operands_;
  jit::Batch batch_;
  bool segmented_;
  int64_t tag_bytes_;
  int64_t value_bytes_;  ///< In a Carry.
  int thread_bits_;
  bool is_wgsl_;
  int run_bits_;
  uint64_t identity_ = 0;
  uint64_t flip_ = 0;
  void* earlier_state_ = nullptr;
  bool nests_ = false;
  void* tile_nodes_ = nullptr;
  void* tile_node_tags_ = nullptr;
};

Tree::Tree(const Device& device, const ArrayOperands& operands)
    : operands_(operands),
      batch_(device),
      segmented_(operands.heads != nullptr),
      tag_bytes_(locates(operands.op) ? 8 : (segmented_ ? 4 : 0)),
      value_bytes_(value_bytes(operands)),
      thread_bits_(bits_for(batch_.group_threads())),
      is_wgsl_(batch_.context().runtime().language() == jit::Language::wgsl),
      // Shorter runs fill more of each transaction where a thread stores its own.
      run_bits_(bits_for(is_wgsl_ && value_bytes_ == 4 ? 8 : 64 / value_bytes_)) {
  // A thread has its run, a gap and two nodes in shared memory, and there are a few more gaps.
  // A nested scan adds a value for each bit of a tile's number.
  while (((((1 << run_bits_) + 4) << thread_bits_) + 64) * value_bytes_ >
         batch_.context().limits().shared_bytes)
    --thread_bits_;
  visit_operator(operands.dtype, operands.op, [&]<class Operator>(const Operator& op) {
    identity_ = bit_cast<BitsOf<typename Operator::Element>>(op.identity());
    if constexpr (requires { op.flip; }) flip_ = op.flip;
  });
  if (operands.state != nullptr) {
    const int64_t bytes = sizeof(int64_t) + std::size(Carry<char>().totals) * value_bytes_;
    earlier_state_ = batch_.scratch(bytes);
    jit::copy_bytes(batch_.context(), earlier_state_, operands.state, bytes);
  }
}

/// With `needs_end`, the tiles also cover the place after the last element.
Tree::Level Tree::tiled(Level level, bool needs_end) const {
  const int tile_bits = thread_bits_ + run_bits_;
  const int64_t first = operands_.position >> level.level_bits;
  // The top holds the prefix after its last element anyway, though not as a state.
  const int64_t reach = first + level.length + (needs_end && operands_.state != nullptr ? 1 : 0);
  const int inner_bits = bits_for(operands_.shape.inner);
  level.along_bits = std::clamp(bits_for(reach), run_bits_,
                                tile_bits - std::min({inner_bits, kColumnBits, thread_bits_ / 2 + 1}));
  level.column_bits = std::min(inner_bits, tile_bits - level.along_bits);
  const int64_t block = int64_t{1} << level.along_bits;
  level.lead = first % block;
  level.is_top = reach <= block;
  level.tiles = level.is_top ? 1 : ceil_div(level.lead + level.length + (needs_end ? 1 : 0), block);
  return level;
}

void Tree::launch(std::string_view file, const char* function, const Level& level, const jit::Arguments& own,
                  int64_t groups) {
  const int64_t outer = operands_.shape.outer;
  const int64_t inner = operands_.shape.inner;
  const int tile_bits = thread_bits_ + run_bits_;
  const int64_t column_groups = ceil_div(inner, 1 << level.column_bits);
  const bool for_each_tile = groups == 0;
  const bool long_lines =
      for_each_tile && inner == 1 && level.along_bits == tile_bits &&
      outer * level.length >= std::min(kFewestForLongLines, batch_.context().launch_bytes() / 16);
  if (for_each_tile)
    groups = ceil_div(outer, 1 << (tile_bits - level.along_bits - level.column_bits)) * level.tiles *
             column_groups;

  const DType dtype = operands_.dtype;
  const auto addresses =
      reinterpret_cast<uintptr_t>(level.elements) | reinterpret_cast<uintptr_t>(operands_.output);
  const bool widens = operands_.widens && level.level_bits == 0;
  const NarrowInteger narrow(operands_.input_dtype);
  const bool keeps_subnormals = batch_.context().limits().keeps_subnormals;
  // Whole runs are stored less well than through shared memory, unless heads go through it too or
  // each access costs a bounds check.
  const bool packed = long_lines && (is_wgsl_ || segmented_ || file == kUp) && level.lead == 0 && !widens &&
                      (addresses | (outer > 1 ? level.length * itemsize(dtype) : 0)) % kQuadBytes == 0;
  const bool adds = operands_.op == Op::sum;
  const jit::Constants constants = {
      {"THREADS", 1 << thread_bits_},
      {"RUN", 1 << run_bits_},
      {"RUN_BITS", run_bits_},
      {"TILE_BITS", tile_bits},
      {"LONG_LINES", long_lines},
      {"PACKED", packed},
      {"QUADS", (itemsize(dtype) << run_bits_) / kQuadBytes},
      {"THREAD_BITS", thread_bits_},
      {"WIDE", itemsize(dtype) == 8},
      {"FLOATS", is_float(dtype)},
      {"ADDS", adds},
      {"ADDS_SUBNORMALS", is_float(dtype) && keeps_subnormals},
      {"GUARDS_SUBNORMALS", nests_ && dtype == DType::float32 && !keeps_subnormals && !segmented_},
      {"KEEPS_NODES", nests_ && level.level_bits > 0 && for_each_tile},
      {"WIDENS", widens},
      {"FROM8", widens && narrow.bytes == 1},
      {"FROM16", widens && narrow.bytes == 2},
      {"SOURCE_STEP", widens ? narrow.spacing / narrow.bytes : 1},
      {"SEGMENTED", segmented_},
      {"LOCATES", locates(operands_.op)},
      {"TAGGED", tag_bytes_ > 0},
      {"VALUE_WORDS", value_bytes_ / 4}};

  // Above the bottom, the first byte of a tag serves as a head.
  const int64_t head_bytes = level.level_bits == 0 ? 1 : tag_bytes_;
  const bool heads_shared = level.level_bits == 0 && operands_.heads_shared;
  jit::Arguments arguments = {{"source", level.elements},
                              {"source_quads", level.elements},
                              {"heads", level.tags},
                              {"source_tags", level.tags},
                              {"earlier_state", earlier_state_},
                              {"identity", identity_},
                              {"flip", flip_},
                              {"outer", outer},
                              {"length", level.length},
                              {"tiles", level.tiles},
                              {"lead", level.lead},
                              {"level_bits", level.level_bits},
                              {"position", operands_.position},
                              {"head_outer_stride", heads_shared ? 0 : level.length * inner * head_bytes},
                              {"head_stride", heads_shared ? 1 : inner * head_bytes},
                              {"head_column_stride", heads_shared ? 0 : head_bytes}};
  if (!long_lines) {
    arguments = std::move(arguments) + jit::Arguments{{"inner", inner},
                                                      {"column_groups", column_groups},
                                                      {"column_bits", level.column_bits},
                                                      {"along_bits", level.along_bits}};
  }
  if (widens)
    arguments = std::move(arguments) + jit::Arguments{{"most", narrow.most}, {"sign_bit", narrow.sign_bit}};
  batch_.add({file, function, constants}, groups, std::move(arguments) + own);
}

void Tree::advance_state(const Level& level) {
  const int64_t end = operands_.position + operands_.shape.length;
  const int64_t whole = (end >> level.level_bits) - (operands_.position >> level.level_bits) + level.lead;
  launch(kUp, "advance_state", level,
         {{"later_state", operands_.state}, {"whole", whole}, {"later_position", end}}, level.along_bits);
}

jit::Arguments Tree::node_places(const Level& bottom, const Level& level) const {
  const int64_t step = int64_t{1} << (level.level_bits - bottom.along_bits);
  const int64_t first = step - (operands_.position >> bottom.along_bits) % step - 1;
  return {{"tile_nodes", tile_nodes_},
          {"tile_node_tags", tile_node_tags_},
          {"bottom_tiles", bottom.tiles},
          {"first_node", std::min(first, bottom.tiles)},
          {"node_step", std::min(step, bottom.tiles)},
          {"kept", first < bottom.tiles ? ceil_div(bottom.tiles - first, step) : 0}};
}

std::vector<Tree::Level> Tree::climb(bool needs_end) {
  std::vector<Level> levels = {tiled({operands_.input, operands_.heads, operands_.shape.length}, needs_end)};
  for (;;) {
    const Level level = levels.back();
    const bool keeps_nodes = nests_ && level.level_bits > 0;
    if (operands_.state != nullptr) advance_state(level);
    if (level.is_top && !keeps_nodes) return levels;
    const int64_t count = operands_.shape.lines() * level.tiles;
    const auto elements = [&] { return batch_.scratch(count * itemsize(operands_.dtype)); };
    const auto tags = [&] { return tag_bytes_ > 0 ? batch_.scratch(count * tag_bytes_) : nullptr; };
    if (nests_ && level.level_bits == 0) {
      tile_nodes_ = elements();
      tile_node_tags_ = tags();
    }
    const Level above{elements(), tags(), level.tiles, level.level_bits + level.along_bits};
    launch(kUp, "reduce_tiles", level,
           jit::Arguments{{"totals", above.elements}, {"total_tags", above.tags}} +
               (keeps_nodes ? node_places(levels.front(), level) : jit::Arguments{}));
    if (level.is_top) return levels;
    levels.push_back(tiled(above, false));
  }
}

void Tree::launch_scan(std::string_view file, const Level& level, const jit::Arguments& own) {
  // A sum shows its identity as +0.
  const uint64_t shown_identity = operands_.op == Op::sum ? 0 : identity_;
  const bool is_bottom = level.level_bits == 0;
  const void* destination = is_bottom ? operands_.output : level.elements;
  launch(file, "scan_tiles", level,
         jit::Arguments{{"destination", destination},
                        {"destination_quads", destination},
                        {"initial", operands_.has_initial ? operands_.initial_bits : identity_},
                        {"inclusive", is_bottom && !operands_.exclusive},
                        {"first_output", operands_.has_initial ? operands_.initial_bits : shown_identity},
                        {"segment_output", shown_identity}} +
             own);
}

void Tree::scan() && {
  nests_ = operands_.op == Op::sum && is_float(operands_.dtype);
  const std::vector<Level> levels = climb(!nests_ || operands_.state != nullptr);
  if (nests_) {
    launch_scan(kNested, levels.front(),
                {{"tile_nodes", tile_nodes_},
                 {"tile_node_tags", tile_node_tags_},
                 {"first_tile", operands_.position >> levels.front().along_bits},
                 {"has_initial", operands_.has_initial}});
  } else {
    const void* carries = nullptr;
    for (auto level = levels.rbegin(); level != levels.rend(); carries = level++->elements)
      launch_scan(kDown, *level, {{"carries", carries}, {"is_top", level->is_top}});
  }
  batch_.submit();
}

void Tree::reduce() && {
  const Level top = climb(operands_.state != nullptr).back();
  if (operands_.state == nullptr) {
    const bool wants_index = locates(operands_.op);
    launch(kUp, "reduce_tiles", top,
           {{"totals", wants_index ? batch_.scratch(operands_.shape.lines() * itemsize(operands_.dtype))
                                   : operands_.output},
            {"total_tags", wants_index ? operands_.output : nullptr}});
  }
  batch_.submit();
}

}  // namespace

ScanKernels ScanKernels::jit() {
  return {{[](const Device& device, const ArrayOperands& operands) { Tree(device, operands).scan(); }}};
}

ReduceKernels ReduceKernels::jit() {
  return {{[](const Device& device, const ArrayOperands& operands) { Tree(device, operands).reduce(); }}};
}

}  // namespace isokern::detail
