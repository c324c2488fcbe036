"""The rules that the build applies to the folders of src/."""

import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[3]


@pytest.mark.parametrize("uses, include, complaint", [
    ("", "", None), ("parser", "", "core may not link parser, but store does"),
    ("", '#include "parser/a.h"', "depends on a part above its own")])
def test_the_build_refuses_a_link_or_an_include_that_leads_to_a_parser(
        tmp_path, uses, include, complaint):
    for part in ("store", "core", "parser"):
        (tmp_path / part).mkdir()
        (tmp_path / part / "a.cc").write_text(include if part == "store" else "")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        set(CMAKE_CXX_COMPILER_FORCED ON)
        project(trial CXX)
        include({REPOSITORY}/cmake/parts.cmake)
        add_library(redoubt_options INTERFACE)
        redoubt_part(store USES {uses})
        redoubt_part(core USES store)
        redoubt_part(parser)
        redoubt_check_includes()
        redoubt_refuse_links(core parser)""")
    run = subprocess.run(["cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path / "build"],
                         capture_output=True, text=True)
    assert (run.returncode == 0) == (complaint is None), run.stderr
    assert complaint is None or complaint in " ".join(run.stderr.split())
