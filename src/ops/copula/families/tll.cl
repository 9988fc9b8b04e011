// The TLL copula's density is bilinear on a grid that is symmetric about one half. The score of u is its
// tail. `side` is 0 if the first argument is given, and 1 if the second is. Indices are reals, since they
// differ from lane to lane.

#ifndef HAS_GATHER
PORTABLE real gathered(u32 first, real index) { return constants[first + u32(index)]; }
#endif

// A cell of the grid, and a point's distances from its lower and its upper end.
typedef struct {
  real index;
  real before;
  real after;
} GridCell;

PORTABLE u32 grid_size(u32 base) { return u32(constants[base + GRID_SIZE]); }

// A side has three square tables with a row for each point of the given variable: the density, its integral
// from 0, and its integral from 1 with the columns reversed. Table 0 of side 2 is the double integral from 0.
PORTABLE u32 grid_table(u32 base, u32 side, u32 table) {
  const u32 size = grid_size(base);
  return base + GRID_POINTS + size * (2 + size * (3 * side + table));
}

// The search is from the nearer end, where the tail has all its digits.
PORTABLE GridCell grid_cell(u32 base, real tail) {
  const real last = constant_at(base + GRID_SIZE) - literal(2.0);
  const real size = magnitude(tail);
  real index = literal(0.0);
  for (u32 jump = u32(constants[base + GRID_JUMP]); jump > 0; jump /= 2) {
    const real next = at_most(index + literal(jump), last);
    index = select(next, index, size < gathered(base + GRID_POINTS, next));
  }
  const real inner = size - gathered(base + GRID_POINTS, index);
  const real outer = gathered(base + GRID_POINTS + 1, index) - size;
  GridCell cell;
  cell.index = select(index, last - index, is_upper(tail));
  cell.before = select(inner, outer, is_upper(tail));
  cell.after = select(outer, inner, is_upper(tail));
  return cell;
}

PORTABLE real interpolated(GridCell cell, real at_start, real at_end) {
  return fma(at_start, cell.after, at_end * cell.before) / (cell.before + cell.after);
}

// An entry of a table, between the two rows of the given variable's cell.
PORTABLE real between_rows(u32 base, u32 table, GridCell given, real column) {
  const real index = fma(given.index, constant_at(base + GRID_SIZE), column);
  return interpolated(given, gathered(table, index), gathered(table + grid_size(base), index));
}

// The density at a point, and its integrals over the second variable to either side of it.
typedef struct {
  real density;
  real below;
  real above;
} GridLine;

PORTABLE GridLine grid_line(u32 base, u32 side, GridCell given, GridCell other, bool with_integrals) {
  const real at_start = between_rows(base, grid_table(base, side, 0), given, other.index);
  const real at_end = between_rows(base, grid_table(base, side, 0) + 1, given, other.index);
  GridLine line;
  line.density = interpolated(other, at_start, at_end);
  line.below = literal(0.5) * other.before * (at_start + line.density);
  line.above = literal(0.5) * other.after * (at_end + line.density);
  if (with_integrals) {
    const real mirrored = (constant_at(base + GRID_SIZE) - literal(2.0)) - other.index;
    line.below = line.below + between_rows(base, grid_table(base, side, 1), given, other.index);
    line.above = line.above + between_rows(base, grid_table(base, side, 2), given, mirrored);
  }
  return line;
}

PORTABLE Conditional tll_given(u32 base, u32 side, real u, real v, bool with_log_pdf, bool with_tail) {
  const GridLine line = grid_line(base, side, grid_cell(base, u), grid_cell(base, v), with_tail);
  Conditional conditional = no_conditional();
  if (with_log_pdf) conditional.log_pdf = natural_log(line.density);
  if (with_tail) conditional.tail = tail_of_shares(line.below, line.above);
  return conditional;
}

// Goes in from the end that p is nearer to, and solves a quadratic in the cell where the integral passes it.
PORTABLE real tll_inverse(u32 base, u32 side, real u, real p) {
  const GridCell given = grid_cell(base, u);
  const real size = constant_at(base + GRID_SIZE);
  const real last = size - literal(2.0);
  const u32 integrals = grid_table(base, side, 1);
  const real first = select(literal(0.0), size * size, is_upper(p));
  const real aim = magnitude(p) * between_rows(base, integrals, given, size - literal(1.0));
  real index = literal(0.0);
  real reached = literal(0.0);
  for (u32 jump = u32(constants[base + GRID_JUMP]); jump > 0; jump /= 2) {
    const real next = at_most(index + literal(jump), last);
    const real integral = between_rows(base, integrals, given, first + next);
    index = select(next, index, aim < integral);
    reached = select(integral, reached, aim < integral);
  }
  const real column = select(index, (size - literal(1.0)) - index, is_upper(p));
  const u32 densities = grid_table(base, side, 0);
  const real at_start = between_rows(base, densities, given, column);
  const real at_end = between_rows(base, densities, given, column + negated_if(literal(1.0), is_upper(p)));
  const real extent = gathered(base + GRID_POINTS + grid_size(base), index);
  const real twice = literal(2.0) * (aim - reached);
  const real square = fma(at_start, at_start, twice * (at_end - at_start) / extent);
  const real inside = at_most(twice / (at_start + sqrt(at_least(square, literal(0.0)))), extent);
  const real tail = tail_of_both(gathered(base + GRID_POINTS, index) + inside,
                                 gathered(base + GRID_POINTS, last - index) + (extent - inside));
  return negated_if(tail, is_upper(p));
}

// The double integral up to a point of the first variable's grid, and up to any point of the second's.
PORTABLE real grid_mass(u32 base, real row, GridCell other) {
  const real size = constant_at(base + GRID_SIZE);
  const real at_start = gathered(grid_table(base, 1, 1), fma(other.index, size, row));
  const real at_point = between_rows(base, grid_table(base, 1, 1), other, row);
  return fma(literal(0.5) * other.before, at_start + at_point,
             gathered(grid_table(base, 2, 0), fma(row, size, other.index)));
}

// As in vinecopulib, it is scaled so that the second margin is uniform.
PORTABLE real tll_cdf(u32 base, real u, real v) {
  const GridCell given = grid_cell(base, u);
  const GridCell other = grid_cell(base, v);
  GridCell start = given;
  start.before = literal(0.0);
  start.after = literal(1.0);
  const real ends =
      grid_line(base, 0, start, other, true).below + grid_line(base, 0, given, other, true).below;
  const real mass = fma(literal(0.5) * given.before, ends, grid_mass(base, given.index, other));
  const real whole = grid_mass(base, constant_at(base + GRID_SIZE) - literal(1.0), other);
  return probability_of(v) * (mass / at_least(whole, tiny()));
}
