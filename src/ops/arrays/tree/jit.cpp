#include <algorithm>
#include <bit>
#include <vector>

#include "backends/jit/batch.hpp"
#include "backends/jit/memory.hpp"
#include "core/integer_range.hpp"
#include "ops/arrays/access/jit.hpp"
#include "ops/arrays/operators.hpp"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/arrays/scan/kernels.hpp"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail {
namespace {

constexpr std::string_view kUp = "ops/arrays/tree/up.cl";
constexpr std::string_view kDown = "ops/arrays/tree/down.cl";
constexpr std::string_view kNested = "ops/arrays/tree/nested.cl";

constexpr int64_t kQuadBytes = 16;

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
    KernelArray elements;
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
  bool is_worth_own_kernel(int64_t length) const;
  /// Whether each line is a row of Quads that need no conversion.
  bool holds_quads(const KernelArray& array) const;
  KernelLayout heads_layout(const Level& level) const;
  /// With a group for each tile, unless `groups` is given.
  void launch(std::string_view file, const char* function, const Level& level, const KernelArray& destination,
              const jit::Arguments& own, int64_t groups = 0);
  void advance_state(const Level& level);
  /// Where the nodes of `level` go among those of the tiles at the `bottom`.
  jit::Arguments node_places(const Level& bottom, const Level& level) const;
  /// What an exclusive scan gives where nothing comes before.
  uint64_t shown_identity() const;
  /// With what both orders take.
  void launch_scan(std::string_view file, const Level& level, const jit::Arguments& own);

  const ArrayOperands& operands_;
  KernelLines lines_;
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
      lines_(operands),
      batch_(device),
      segmented_(operands.heads != nullptr),
      tag_bytes_(locates(operands.op) ? 8 : (segmented_ ? 4 : 0)),
      value_bytes_(value_bytes(operands)),
      thread_bits_(bits_for(batch_.group_threads())),
      is_wgsl_(batch_.context().runtime().language() == jit::Language::wgsl),
      run_bits_(bits_for(is_wgsl_ && value_bytes_ == 4 ? 8 : tuning::lines::kThreadRunBytes / value_bytes_)) {
  if (operands.state == nullptr && is_worth_own_kernel(lines_.length))
    run_bits_ = std::clamp(bits_for(lines_.length), tuning::lines::kLeastRunBits, run_bits_);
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
  const int inner_bits = bits_for(lines_.columns);
  level.along_bits =
      std::clamp(bits_for(reach), run_bits_,
                 tile_bits - std::min({inner_bits, tuning::lines::kColumnBits, thread_bits_ / 2 + 1}));
  level.column_bits = std::min(inner_bits, tile_bits - level.along_bits);
  const int64_t block = int64_t{1} << level.along_bits;
  level.lead = first % block;
  level.is_top = reach <= block;
  level.tiles = level.is_top ? 1 : ceil_div(level.lead + level.length + (needs_end ? 1 : 0), block);
  return level;
}

bool Tree::is_worth_own_kernel(int64_t length) const {
  return lines_.count() * length >=
         std::min(tuning::lines::kOwnKernelElements, batch_.context().launch_bytes() / 16);
}

bool Tree::holds_quads(const KernelArray& array) const {
  const int64_t bytes = itemsize(operands_.dtype);
  const KernelLayout& layout = array.layout;
  return itemsize(array.dtype) == bytes && is_float(array.dtype) == is_float(operands_.dtype) &&
         layout.along_stride == 1 &&
         (reinterpret_cast<uintptr_t>(array.lowest) | layout.slab_stride * bytes) % kQuadBytes == 0;
}

KernelLayout Tree::heads_layout(const Level& level) const {
  if (!segmented_) return {};
  if (level.level_bits == 0)
    return operands_.heads_shared ? KernelLayout{.along_stride = 1} : lines_.output.layout;
  // Above the bottom, the first byte of a tag serves as a head.
  KernelLayout layout = level.elements.layout;
  for (uint32_t* stride : {&layout.slab_stride, &layout.along_stride, &layout.column_stride})
    *stride *= tag_bytes_;
  return layout;
}

void Tree::launch(std::string_view file, const char* function, const Level& level,
                  const KernelArray& destination, const jit::Arguments& own, int64_t groups) {
  const KernelArray& source = level.elements;
  const KernelLayout heads = heads_layout(level);
  const int tile_bits = thread_bits_ + run_bits_;
  const int64_t column_groups = ceil_div(lines_.columns, 1 << level.column_bits);
  const bool for_each_tile = groups == 0;
  if (for_each_tile)
    groups = ceil_div(lines_.slabs, 1 << (tile_bits - level.along_bits - level.column_bits)) * level.tiles *
             column_groups;

  const bool many_axes =
      source.layout.has_many_axes() || destination.layout.has_many_axes() || heads.has_many_axes();
  const bool long_lines = for_each_tile && !many_axes && lines_.columns == 1 &&
                          level.along_bits == tile_bits && is_worth_own_kernel(level.length);
  // Whole runs are stored less well than through shared memory, unless heads go through it too or
  // each access costs a bounds check.
  const bool packed = long_lines && level.lead == 0 && holds_quads(source) &&
                      (file == kUp || ((is_wgsl_ || segmented_) && holds_quads(destination)));
  const DType dtype = operands_.dtype;
  const bool keeps_subnormals = batch_.context().limits().keeps_subnormals;
  jit::Constants constants = access_constants(dtype, source.dtype, destination.dtype, many_axes);
  constants.insert(constants.end(), {{"THREADS", 1 << thread_bits_},
                                     {"RUN", 1 << run_bits_},
                                     {"RUN_BITS", run_bits_},
                                     {"TILE_BITS", tile_bits},
                                     {"LONG_LINES", long_lines},
                                     {"PACKED", packed},
                                     {"QUADS", (itemsize(dtype) << run_bits_) / kQuadBytes},
                                     {"THREAD_BITS", thread_bits_},
                                     {"ADDS", operands_.op == Op::sum},
                                     {"ADDS_SUBNORMALS", is_float(dtype) && keeps_subnormals},
                                     {"GUARDS_SUBNORMALS",
                                      nests_ && dtype == DType::float32 && !keeps_subnormals && !segmented_},
                                     {"KEEPS_NODES", nests_ && level.level_bits > 0 && for_each_tile},
                                     {"SEGMENTED", segmented_},
                                     {"LOCATES", locates(operands_.op)},
                                     {"TAGGED", tag_bytes_ > 0},
                                     {"VALUE_WORDS", value_bytes_ / 4}});

  jit::Arguments arguments =
      access_arguments(source, destination) +
      jit::Arguments{{"source_quads", source.lowest},
                     {"heads", level.tags},
                     jit::Argument::record("heads_layout", heads),
                     {"load_bits", source.layout.runs_across() ? level.column_bits : 0},
                     {"source_tags", level.tags},
                     {"earlier_state", earlier_state_},
                     {"identity", identity_},
                     {"flip", flip_},
                     {"outer", lines_.slabs},
                     {"length", level.length},
                     {"tiles", level.tiles},
                     {"lead", level.lead},
                     {"level_bits", level.level_bits},
                     {"position", operands_.position}};
  if (!long_lines) {
    arguments = std::move(arguments) + jit::Arguments{{"inner", lines_.columns},
                                                      {"column_groups", column_groups},
                                                      {"column_bits", level.column_bits},
                                                      {"along_bits", level.along_bits}};
  }
  batch_.add({file, function, constants}, groups, std::move(arguments) + own);
}

void Tree::advance_state(const Level& level) {
  const int64_t end = operands_.position + lines_.length;
  const int64_t whole = (end >> level.level_bits) - (operands_.position >> level.level_bits) + level.lead;
  launch(kUp, "advance_state", level, {.dtype = operands_.dtype},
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
  std::vector<Level> levels = {tiled({lines_.input, operands_.heads, lines_.length}, needs_end)};
  for (;;) {
    const Level level = levels.back();
    const bool keeps_nodes = nests_ && level.level_bits > 0;
    if (operands_.state != nullptr) advance_state(level);
    if (level.is_top && !keeps_nodes) return levels;
    const int64_t count = lines_.count() * level.tiles;
    const auto elements = [&] { return batch_.scratch(count * itemsize(operands_.dtype)); };
    const auto tags = [&] { return tag_bytes_ > 0 ? batch_.scratch(count * tag_bytes_) : nullptr; };
    if (nests_ && level.level_bits == 0) {
      tile_nodes_ = elements();
      tile_node_tags_ = tags();
    }
    const Level above{lines_.packed(elements(), operands_.dtype, level.tiles), tags(), level.tiles,
                      level.level_bits + level.along_bits};
    launch(kUp, "reduce_tiles", level, above.elements,
           jit::Arguments{{"total_tags", above.tags}} +
               (keeps_nodes ? node_places(levels.front(), level) : jit::Arguments{}));
    if (level.is_top) return levels;
    levels.push_back(tiled(above, false));
  }
}

uint64_t Tree::shown_identity() const {
  if (operands_.op == Op::sum) return 0;
  const DType shown = operands_.output_dtype;
  if (is_float(shown) || shown == operands_.dtype) return identity_;
  const IntegerRange range = integer_range(shown);
  return operands_.op == Op::min ? range.most : range.least;
}

void Tree::launch_scan(std::string_view file, const Level& level, const jit::Arguments& own) {
  const bool is_bottom = level.level_bits == 0;
  const KernelArray& destination = is_bottom ? lines_.output : level.elements;
  launch(file, "scan_tiles", level, destination,
         jit::Arguments{{"destination_quads", destination.lowest},
                        {"store_bits", destination.layout.runs_across() ? level.column_bits : 0},
                        {"initial", operands_.has_initial ? operands_.initial_bits : identity_},
                        {"inclusive", is_bottom && !operands_.exclusive},
                        {"first_output", operands_.has_initial ? operands_.initial_bits : shown_identity()},
                        {"segment_output", shown_identity()}} +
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
    for (auto level = levels.rbegin(); level != levels.rend(); carries = level++->elements.lowest)
      launch_scan(kDown, *level, {{"carries", carries}, {"is_top", level->is_top}});
  }
  batch_.submit();
}

void Tree::reduce() && {
  const Level top = climb(operands_.state != nullptr).back();
  if (operands_.state == nullptr) {
    KernelArray totals = lines_.output;
    // Indices go to the output as tags, and their extremes are dropped.
    if (locates(operands_.op))
      totals = {batch_.scratch(lines_.count() * itemsize(operands_.dtype)), operands_.dtype, totals.layout};
    launch(kUp, "reduce_tiles", top, totals, {{"total_tags", operands_.output}});
  }
  batch_.submit();
}

}  // namespace

ScanKernels ScanKernels::jit() {
  return {[](const Device& device, const ArrayOperands& operands) { Tree(device, operands).scan(); }};
}

ReduceKernels ReduceKernels::jit() {
  return {[](const Device& device, const ArrayOperands& operands) { Tree(device, operands).reduce(); }};
}

}  // namespace isokern::detail
