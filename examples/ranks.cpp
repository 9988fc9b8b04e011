// mpirun -n 3 ranks [DEVICE]: each rank makes a part of a signal and of a recording. What is printed does not
// depend on the number of ranks.
#include <cmath>
#include <cstdio>
#include <isokern/isokern.hpp>
#include <isokern/mpi.hpp>
#include <vector>

namespace ik = isokern;

namespace {

void run(MPI_Comm comm, int rank, int ranks) {
  constexpr int64_t kLength = 1'000'003;
  const int64_t first = kLength * rank / ranks;
  const int64_t count = kLength * (rank + 1) / ranks - first;
  std::vector<double> samples;
  std::vector<int64_t> times, xs, ys, polarities;
  for (int64_t i = first; i < first + count; ++i) {
    samples.push_back(std::remainder(0.1 * static_cast<double>(i), 7));
    times.push_back(i);
    xs.push_back(i * 7 % 64);
    ys.push_back(i % 47);
    polarities.push_back(i % 3);
  }
  const ik::Array signal = ik::Array::from(samples);
  const ik::Array taps = ik::dsp::firwin(301, {0.1});
  const ik::events::Events events(ik::Array::from(times), ik::Array::from(xs), ik::Array::from(ys),
                                  ik::Array::from(polarities), {64, 48});
  const ik::copula::Vine vine(2, {{0, 1, {}, ik::copula::Pair(ik::copula::Family::gumbel, {2})}});

  const auto report = [&](const char* name, const ik::Array& total) {
    if (rank == 0) std::printf("%s %.17g\n", name, total.item<double>());
  };
  report("scan", ik::mpi::sum(ik::mpi::scan(signal, comm), comm));
  report("convolve", ik::mpi::sum(ik::mpi::convolve(signal, taps, comm), comm, {.exact = true}));
  report("vine", ik::mpi::log_likelihood(vine, ik::mpi::sample(vine, count, comm), comm));
  const ik::Array grid = ik::mpi::accumulate(ik::events::voxel_grid, events, comm, {.bins = 5});
  if (rank == 0) std::printf("voxel %s\n", ik::digest(grid).c_str());
}

}  // namespace

int main(int argc, char** argv) {
  // The library has threads of its own, though only the calling one uses MPI.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  if (provided < MPI_THREAD_FUNNELED) ik::set_threads(1);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int status = 0;
  try {
    if (argc > 1) ik::set_default_device(ik::mpi::device(argv[1], MPI_COMM_WORLD));
    run(MPI_COMM_WORLD, rank, ranks);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  MPI_Finalize();
  return status;
}
