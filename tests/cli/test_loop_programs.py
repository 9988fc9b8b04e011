import subprocess

import pytest

PROLOGUE = """
#include <isokern/isokern.hpp>
namespace ik = isokern;
int main() {
  const ik::Device cpu;
  const ik::View<float, 2> table(cpu, {3, 4}, {.label = "table"});
"""


@pytest.fixture
def compile_main(root, tmp_path):
    def run(statement, *flags):
        (tmp_path / "main.cpp").write_text(PROLOGUE + statement + "}")
        command = ["c++", "-std=c++20", f"-I{root}/include", "main.cpp", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


MISUSES = {
    "table(1) = 0;": "a view takes one index for each of its axes",
    "ik::View<int, 2> wrong(cpu, 3);": "a view takes one extent for each of its axes",
    "ik::subview(table, 1);": "subview takes one argument for each axis",
    "ik::deep_copy(table, ik::View<float, 1>());": "deep_copy takes views of one rank",
    "ik::deep_copy(ik::View<const float, 2>(table), table);": "cannot write a view of const elements",
    "ik::TeamThreadRange(cpu, 3);": "a nested policy works inside a Team's body alone",
    "ik::MDRange<7>(cpu, {});": "an MDRange has 1 to 6 axes",
    "ik::parallel_for(ik::MDRange<2>(cpu, {1, 1}), [](int64_t) {});": "takes one index for each axis of its",
    "ik::parallel_reduce(ik::Range(cpu, 1), 0, [](int64_t, int&) {});": "a reducer needs Value",
}


@pytest.mark.unsanitized
def test_misuse_fails_to_compile_with_a_sentence(compile_main):
    done = compile_main("\n".join(MISUSES), "-fsyntax-only")
    failures = [line for line in done.stderr.splitlines() if "static assertion failed" in line]
    for sentence in MISUSES.values():
        assert any(sentence in line for line in failures), sentence


@pytest.mark.unsanitized
def test_a_debug_build_names_the_view_and_the_index(compile_main, build, tmp_path):
    loop = """
      try {
        ik::parallel_for(ik::Range(cpu, 5), [=](int64_t j) { table(2, j) = 1; });
      } catch (const ik::InvalidArgument& error) {
        std::puts(error.what());
      }"""
    assert compile_main(loop, f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lisokern").returncode == 0
    printed = subprocess.check_output([tmp_path / "a.out"], text=True)
    assert printed == 'view "table": index 4 of axis 1 is outside its extent 4\n'


@pytest.mark.unsanitized
@pytest.mark.parametrize("example", ["blas", "heat", "conjugate_gradient"])
@pytest.mark.parametrize(("name", "threads"), [("cpu", 1), ("cpu", 3), ("cpu", 16), ("cuda", 1)])
def test_an_example_prints_the_same_everywhere(build, present, example, name, threads):
    def output(device):
        command = [build / "bin/examples" / example, "--device", device, "--threads", str(threads)]
        return subprocess.check_output(command, text=True)

    # NumPy gives these figures for the same problems.
    known = {"blas": "522.095353419", "heat": "hottest 18.939", "conjugate_gradient": "peak 1679.59748"}
    printed = output(present(name))
    assert known[example] in printed
    assert printed == output("serial")
