"""An exact sum and a voxel grid over Dask's workers. Neither depends on how the data is cut or merged."""

import operator
from typing import Any

import dask.bag
import numpy as np

import isokern as ik

SPAN_US = 50_000
COUNT = 400_000


def load(rows: slice) -> tuple[Any, ik.events.Events]:
    """Stands in for reading a part of a large file."""
    index = np.arange(COUNT)[rows]
    values = np.ldexp(np.where(index % 2, 1.1, -1.0), index * 37 % 200 - 100)
    return values, ik.events.Events(index * SPAN_US // COUNT, index * 7 % 64, index % 47, index % 3, 64, 48)


def partial_sum(rows: slice) -> ik.PartialSum:
    return ik.PartialSum(load(rows)[0])


def partial_grid(rows: slice) -> ik.events.PartialGrid:
    return ik.events.PartialGrid(ik.events.voxel_grid, load(rows)[1], bins=5, t_start=0, t_end=SPAN_US)


def main() -> None:
    cuts = [0, 1, 90_000, 90_000, 250_017, COUNT]
    parts = dask.bag.from_sequence(map(slice, cuts, cuts[1:]), partition_size=1)
    merged = [parts.map(make).fold(operator.add) for make in (partial_sum, partial_grid)]
    total, grid = dask.compute(*merged, scheduler="processes", num_workers=2)

    values, events = load(slice(None))
    assert total.result() == ik.sum(values, exact=True)
    assert np.array_equal(grid.result(), ik.events.voxel_grid(events, 5, t_start=0, t_end=SPAN_US))
    print(f"{total.count} values sum to {total.result()}; the grid's digest is {ik.digest(grid.result())}")


if __name__ == "__main__":
    main()
