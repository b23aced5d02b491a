"""Runs clang-tidy on C and CUDA sources, with the flags of a configured build.

    tidy.py BUILD_DIRECTORY FILE...

A source is checked once for each way in which it is compiled, and headers through the sources
that include them.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Built only where their library is found. Any other source that is not built is an error.
OPTIONAL_SOURCES = ("*cudss*", "nccl/*")


def preprocessor_flags(words: list[str]) -> list[str]:
    """The flags that decide what code is seen: clang does not know all of gcc's and nvcc's."""
    flags = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word in ("-isystem", "-include"):
            flags += [word, following]
        elif word.startswith("-isystem="):
            flags += word.split("=", 1)
        elif word.startswith(("-D", "-U", "-I", "-std=", "-fopenmp")):
            flags.append(word)
    return flags


def language_flags(compiler: str, scratch: Path) -> list[str]:
    if Path(compiler).name == "nvcc":
        # nvcc finds CUB there by itself.
        cub = ["-isystem", str(Path(compiler).resolve().parents[1] / "include/cccl")]
        return ["-x", "cuda", "--cuda-host-only", "-nocudalib", "-Wno-unknown-cuda-version", *cub]
    # Debian cannot install the omp.h of two LLVM versions at once, so borrow the compiler's own.
    header = subprocess.check_output([compiler, "-print-file-name=include/omp.h"], text=True)
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / "omp.h").symlink_to(header.strip())
    return ["-isystem", str(folder)]


def tidy(source: Path, command: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        flags = language_flags(command[0], Path(scratch)) + preprocessor_flags(command)
        result = subprocess.run(
            ["clang-tidy-22", "--quiet", source, "--", *flags], capture_output=True, text=True
        )
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def main(build_directory: str, *files: str) -> int:
    sources = {Path(file).resolve() for file in files if file.endswith((".c", ".cu"))}
    database = json.loads(Path(build_directory, "compile_commands.json").read_text())
    built = [(Path(entry["file"]).resolve(), shlex.split(entry["command"])) for entry in database]
    jobs = [(source, command) for source, command in built if source in sources]

    passed = True
    for source in sorted(sources - {source for source, _ in jobs}):
        if any(map(source.match, OPTIONAL_SOURCES)):
            print(f"{source}: skipped, as its library was not found")
        else:
            print(f"{source}: error: not part of the build, so it cannot be checked")
            passed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda job: tidy(*job), jobs))
    return 0 if passed and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
