// Where the terms of a ProductJob (job.hpp) lie, as a GPU sees it. Offsets count elements from an array's
// lowest address. They wrap around, which lets a step be negative.

// Splits an index below 2^31 into the digits of a walk's three loops, by multiplications.
typedef struct {
  u32 x_extent;
  u32 x_magic;
  u32 x_shift;
  u32 y_extent;
  u32 y_magic;
  u32 y_shift;
  u32 count;
  u32 unused;
} Radix;

// One for each digit.
typedef struct {
  u32 x;
  u32 y;
  u32 z;
  u32 start;
} Steps;

typedef struct {
  u32 count;
  u32 in_a;
  u32 in_out;
  u32 unused;
} RowSteps;

typedef struct {
  u32 pixels;
  u32 stride;
  u32 dilation;
  u32 padding;
} ImageSide;

typedef struct {
  u32 row_tiles;
  u32 column_tiles;
  u32 pieces;
  u32 piece_terms;
  // Each piece has so many totals.
  u32 outputs;
  u32 tasks;
  // Whether neighbouring threads should load neighbouring terms, and not rows or columns.
  u32 a_along_terms;
  u32 b_along_terms;
} Division;

// A tile of outputs, and a piece of their terms.
typedef struct {
  u32 row;
  u32 column;
  u32 first_term;
  u32 end_term;
  u32 in_a;
  u32 in_b;
  u32 in_out;
} Task;

// The share of a column or a term in an offset into b, and in a position within an image.
typedef struct {
  u32 offset;
  u32 y;
  u32 x;
} Spot;

PARAMETER(Radix, batch_radix);
PARAMETER(Radix, column_radix);
PARAMETER(Radix, term_radix);
PARAMETER(Steps, batch_in_a);
PARAMETER(Steps, batch_in_b);
PARAMETER(Steps, batch_in_out);
PARAMETER(Steps, column_in_b);
PARAMETER(Steps, column_in_out);
PARAMETER(Steps, term_in_a);
PARAMETER(Steps, term_in_b);
PARAMETER(RowSteps, row_steps);
PARAMETER(ImageSide, down);
PARAMETER(ImageSide, across);
PARAMETER(Division, division);

PORTABLE Quad digits_of(u32 index, Radix radix) {
  const u32 above_x = (multiply_high(index, radix.x_magic) + index) >> radix.x_shift;
  const u32 above_y = (multiply_high(above_x, radix.y_magic) + above_x) >> radix.y_shift;
  return make_quad(index - above_x * radix.x_extent, above_x - above_y * radix.y_extent, above_y, 0);
}

PORTABLE u32 offset_of(Quad digits, Steps steps) {
  return steps.start + digits.x * steps.x + digits.y * steps.y + digits.z * steps.z;
}

// Tiles that run at one time should share their operands, so they go down bands of so many rows of tiles.
PORTABLE Task task_at(u32 index, u32 tile_rows, u32 tile_columns, u32 band_height) {
  const u32 tiles = division.row_tiles * division.column_tiles;
  const u32 top = index % tiles / division.column_tiles / band_height * band_height;
  const u32 within = index % tiles - top * division.column_tiles;
  const u32 height = min(band_height, division.row_tiles - top);
  const u32 piece = index / tiles % division.pieces;
  const Quad batch = digits_of(index / tiles / division.pieces, batch_radix);
  Task task;
  task.row = (top + within % height) * tile_rows;
  task.column = within / height * tile_columns;
  task.first_term = piece * division.piece_terms;
  task.end_term = min(task.first_term + division.piece_terms, term_radix.count);
  task.in_a = offset_of(batch, batch_in_a);
  task.in_b = offset_of(batch, batch_in_b);
  task.in_out = offset_of(batch, batch_in_out) + piece * division.outputs;
  return task;
}

// Rows and columns past the end repeat the last, and are never stored.
PORTABLE u32 row_offset(Task task, u32 row) {
  return task.in_a + min(task.row + row, row_steps.count - 1) * row_steps.in_a;
}

PORTABLE Spot column_spot(Task task, u32 column) {
  const Quad digits = digits_of(min(task.column + column, column_radix.count - 1), column_radix);
  Spot spot;
  spot.offset = task.in_b + offset_of(digits, column_in_b);
  spot.y = digits.y * down.stride - down.padding;
  spot.x = digits.x * across.stride - across.padding;
  return spot;
}

PORTABLE u32 out_offset(Task task, u32 column) {
  return task.in_out + offset_of(digits_of(task.column + column, column_radix), column_in_out);
}

PORTABLE Quad term_digits(u32 term, bool has_patches) {
  if (has_patches) return digits_of(term, term_radix);
  return make_quad(term, 0, 0, 0);
}

PORTABLE u32 term_offset(u32 term, bool has_patches) {
  return offset_of(term_digits(term, has_patches), term_in_a);
}

PORTABLE Spot term_spot(u32 term, bool has_patches) {
  const Quad digits = term_digits(term, has_patches);
  Spot spot;
  spot.offset = offset_of(digits, term_in_b);
  spot.y = digits.y * down.dilation;
  spot.x = digits.x * across.dilation;
  return spot;
}

PORTABLE bool is_pixel(Spot column, Spot term, bool has_patches) {
  return !has_patches || ((column.y + term.y < down.pixels) && (column.x + term.x < across.pixels));
}
