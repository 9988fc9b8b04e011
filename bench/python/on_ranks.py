"""Under mpirun, prints the milliseconds of each workload as JSON. The ranks share four times its size."""

import importlib
import json
import statistics
import time

from workloads import WORKLOADS


def main() -> None:
    comm = importlib.import_module("mpi4py.MPI").COMM_WORLD
    medians = {}
    for work in WORKLOADS:
        if not work.run_on_ranks:
            continue
        part = work.make(4 * work.size // comm.size)
        seconds = []
        for _ in range(6):
            comm.Barrier()
            start = time.perf_counter()
            work.run_on_ranks(part, comm, device="serial")
            comm.Barrier()
            seconds.append(time.perf_counter() - start)
        medians[work.name] = 1000 * statistics.median(seconds[1:])
    if comm.rank == 0:
        print(json.dumps(medians))


if __name__ == "__main__":
    main()
